/* src/transport/shm/send.c, poll.c and wakeup.c, for spin: watching, the doorbell, and sleep. Two
 * writers fill a ring each, and wait for room in it. Their reader watches at most one of the rings.
 *
 * Where stores are seen at once, no wake-up is lost, so a sleep needs no time limit. With
 * LATE_STORES, the two stores that have no fence behind them are overtaken by later loads. Then a
 * wake-up can be missed, and with SECOND_LOOK a rank that has just changed a flag that its peer
 * reads sleeps only until such stores have landed.
 * Defining a FAULT_ name takes one safeguard away, and then spin must find an error. */
#define WRITERS 2
#define READER WRITERS
#ifndef ROOM
#define ROOM 1
#endif
#define RECORDS (ROOM + 1)

byte published[WRITERS], consumed[WRITERS];
bool watched[WRITERS], writer_asleep[WRITERS];
byte rung;
bool asleep[WRITERS + 1], datagram[WRITERS + 1];

/* Each rank's own view of its counter, which the other sees once the store has landed. */
byte written[WRITERS], taken[WRITERS];
bool second_look[WRITERS + 1];

inline land(seen, own)
{
#ifdef LATE_STORES
    skip
#else
    seen = own
#endif
}

#ifdef LATE_STORES
active proctype caches()
{
end:
    do
    :: d_step { published[0] < written[0] -> published[0]++ }
    :: d_step { published[1] < written[1] -> published[1]++ }
    :: d_step { consumed[0] < taken[0] -> consumed[0]++ }
    :: d_step { consumed[1] < taken[1] -> consumed[1]++ }
    od
}
#endif

inline wake(who)
{
    if
    :: atomic { asleep[who] -> asleep[who] = false };
        datagram[who] = true
    :: else
    fi
}

inline say_asleep(who)
{
#ifdef FAULT_LATE_DRAIN
    asleep[who] = true;
    datagram[who] = false
#else
    datagram[who] = false;
    asleep[who] = true
#endif
}

#define LANDED (published[0] == written[0] && published[1] == written[1] && \
                consumed[0] == taken[0] && consumed[1] == taken[1])

inline sleep(who)
{
    if
    :: datagram[who]
#ifdef SECOND_LOOK
    :: atomic { second_look[who] && LANDED -> second_look[who] = false }
#endif
    fi
}

#define HAS_ROOM(me) (written[me] - consumed[me] < ROOM)

proctype writer(byte me)
{
    do
    :: written[me] == RECORDS -> break
    :: written[me] < RECORDS && HAS_ROOM(me) ->
        atomic { written[me]++; land(published[me], written[me]) }
        if
        :: !watched[me] ->
            atomic { published[me] = written[me]; rung = rung | 1 << me } /* a fence */
            wake(READER)
        :: else
        fi
    :: else ->
        published[me] = written[me];
        say_asleep(me);
#ifndef FAULT_WRITER_UNANNOUNCED
        atomic { second_look[me] = second_look[me] || !writer_asleep[me]; writer_asleep[me] = true }
#endif
        if
        :: HAS_ROOM(me)
        :: else -> sleep(me)
        fi
    od
}

#define HAS_RECORD(ring) (published[ring] > taken[ring])

inline drain(ring)
{
    do
    :: HAS_RECORD(ring) ->
        atomic { taken[ring]++; land(consumed[ring], taken[ring]); found = true }
        if
        :: writer_asleep[ring] ->
            atomic { consumed[ring] = taken[ring]; writer_asleep[ring] = false } /* a fence */
            wake(ring)
        :: else
        fi
    :: else -> break
    od
}

/* A full set of watched rings changes only now and then. */
inline answer(ring)
{
    found = true;
    if
    :: watched[ring]
    :: !watched[ring] && !watched[1 - ring] -> watched[ring] = true; unwatched[ring] = false
    :: !watched[ring] && watched[1 - ring] -> drain(ring)
    :: !watched[ring] && watched[1 - ring] ->
        watched[1 - ring] = false;
        unwatched[1 - ring] = true;
        other = 1 - ring;
        drain(other);
        watched[ring] = true;
        unwatched[ring] = false
    fi
}

proctype reader()
{
    bool unwatched[WRITERS], found, sleepy;
    byte bits, index, other;
    do
    :: taken[0] + taken[1] == WRITERS * RECORDS -> break
    :: else ->
        atomic { found = false; bits = rung; rung = 0 }
        for (index : 0 .. WRITERS - 1) {
            if
            :: bits & 1 << index -> answer(index)
#ifndef FAULT_NO_SWEEP
            :: !(bits & 1 << index) && sleepy && unwatched[index] && HAS_RECORD(index) ->
                answer(index)
#endif
            :: else
            fi
        }
        for (index : 0 .. WRITERS - 1) {
            if
            :: watched[index] -> drain(index)
            :: else
            fi
        }
        atomic { bits = 0; index = 0; other = 0 } /* for fewer states */
        if
        :: found -> sleepy = false
        :: !found && sleepy ->
#ifdef FAULT_LATE_ANNOUNCEMENT
            say_asleep(READER);
#endif
            sleep(READER);
            sleepy = false
        :: !found && !sleepy ->
#ifndef FAULT_LATE_ANNOUNCEMENT
            atomic { consumed[0] = taken[0]; consumed[1] = taken[1] }
            say_asleep(READER);
#endif
            for (index : 0 .. WRITERS - 1) {
                second_look[READER] = second_look[READER] || watched[index];
                unwatched[index] = unwatched[index] || watched[index];
                watched[index] = false
            }
            sleepy = true
        fi
    od
}

init
{
    atomic {
        run writer(0);
        run writer(1);
        run reader()
    }
}
