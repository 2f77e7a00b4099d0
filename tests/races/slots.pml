/* src/transport/shm/slots.h and src/coll/slot_write.c and slot_read.c, for spin. One writer has a
 * part for two readers in each phase. It reuses two flags and a pool, and may send messages instead.
 * A reader gets the data of its own phase and no other, and no rank sleeps for ever.
 *
 * With LATE_STORES, a stamp and a release, which have no fence behind them, are overtaken by later
 * loads. Then a wake-up can be missed, and with SECOND_LOOK a rank that has just set its flag among
 * the sleepers sleeps only until such stores have landed. A message always wakes its receiver here,
 * as doorbell.pml shows.
 * Defining a FAULT_ name takes one safeguard away, and then spin must find an error. */
#define READERS 2
#define WRITER READERS
#define FLAGS 2
#ifndef ROOM
#define ROOM 1 /* slots in the pool */
#endif
#define PHASES (ROOM + 2)

/* The ranks that may sleep, as bits: 1 and 2 for the readers, and 4 for the writer. The others spin.
 * All three together give too many states. */
#ifndef SLEEPY
#define SLEEPY 0
#endif
#define MAY_SLEEP(who) (SLEEPY >> (who) & 1)

/* Phases count from 1, and a phase's number is both its stamp and its data. */
#define FLAG(phase) ((phase) % FLAGS)
#define BIT(phase) (1 << FLAG(phase))
#define BESIDE(flag) (ROOM + (flag))
#define READS(reader, phase) (reader == 0 || phase != 2)

byte stamp[FLAGS], offset[FLAGS];
byte data[ROOM + FLAGS]; /* the pool, and then the room beside each flag */
byte released[READERS];
chan messages[READERS] = [PHASES] of { byte };
bool sleepers[READERS + 1], asleep[READERS + 1], datagram[READERS + 1];

/* Each rank's own view of its words, which the others see once the stores have landed. */
byte own_stamp[FLAGS], own_released[READERS];
bool second_look[READERS + 1];

#define LANDED (stamp[0] == own_stamp[0] && stamp[1] == own_stamp[1] && \
                released[0] == own_released[0] && released[1] == own_released[1])

inline fence(me)
{
    if
    :: me == WRITER -> stamp[0] = own_stamp[0]; stamp[1] = own_stamp[1]
    :: else -> released[me] = own_released[me]
    fi
}

inline land(me)
{
#ifdef LATE_STORES
    skip
#else
    fence(me)
#endif
}

#ifdef LATE_STORES
active proctype caches()
{
end:
    do
    :: d_step { stamp[0] != own_stamp[0] -> stamp[0] = own_stamp[0] }
    :: d_step { stamp[1] != own_stamp[1] -> stamp[1] = own_stamp[1] }
    :: d_step { released[0] != own_released[0] -> released[0] = own_released[0] }
    :: d_step { released[1] != own_released[1] -> released[1] = own_released[1] }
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

inline slot_wake(me, who)
{
    if
    :: !MAY_SLEEP(who)
    :: MAY_SLEEP(who) && sleepers[who] ->
#ifdef FAULT_LATE_CLEARING
        d_step { fence(me) };
        wake(who);
        sleepers[who] = false
#else
        d_step { fence(me); sleepers[who] = false };
        wake(who)
#endif
    :: else
    fi
}

/* A rank then looks once more for what it awaits, and only then sleeps. */
inline prepare_sleep(me)
{
    datagram[me] = false;
    d_step { fence(me); asleep[me] = true };
    d_step {
#ifdef SECOND_LOOK
        second_look[me] = second_look[me] && !LANDED || !sleepers[me];
#endif
        sleepers[me] = true
    }
}

inline sleep(me)
{
    if
    :: datagram[me]
#ifdef SECOND_LOOK
    :: atomic { second_look[me] && LANDED -> second_look[me] = false }
#endif
    fi
}

inline look_at_releases(reader)
{
    d_step {
        if
        :: seen_released[reader] != written[reader] -> seen_released[reader] = released[reader]
        :: else
        fi;
        busy = (reader == 0 -> 0 : busy) | seen_released[reader] ^ written[reader]
    }
}

inline find_released()
{
    look_at_releases(0);
#ifndef FAULT_FORGETS_A_READER
    look_at_releases(1)
#endif
}

#if defined(FAULT_IGNORES_BUSY_FLAG)
#define OBSTACLES (place < ROOM -> busy & holder[place] : 0)
#elif defined(FAULT_IGNORES_BUSY_POOL)
#define OBSTACLES (busy & BIT(phase))
#else
#define OBSTACLES (busy & (BIT(phase) | (place < ROOM -> holder[place] : 0)))
#endif

inline tell(reader)
{
    if
    :: READS(reader, phase) ->
        written[reader] = written[reader] ^ BIT(phase);
        slot_wake(WRITER, reader)
    :: else
    fi
}

inline write_slot()
{
    d_step {
        busy = busy | BIT(phase);
        holder[0] = holder[0] & ~BIT(phase);
        holder[ROOM - 1] = holder[ROOM - 1] & ~BIT(phase);
        if
        :: place < ROOM -> holder[place] = BIT(phase)
        :: else
        fi
    };
#ifndef FAULT_NO_RELEASE
    data[place] = phase;
#endif
    offset[FLAG(phase)] = place;
    d_step { own_stamp[FLAG(phase)] = phase; land(WRITER) };
#ifdef FAULT_NO_RELEASE
    data[place] = phase;
#endif
    tell(0);
    tell(1)
}

/* A record in a ring is published with a release, so earlier stamps land before it. */
inline send(reader)
{
    if
    :: READS(reader, phase) ->
#ifndef FAULT_MESSAGE_OVERTAKES
        d_step { fence(WRITER) };
#endif
        messages[reader]!phase;
        wake(reader)
    :: else
    fi
}

inline wait_for_room()
{
    do
    :: !OBSTACLES -> break
    :: OBSTACLES && !MAY_SLEEP(WRITER) ->
        released[0] != seen_released[0] || released[1] != seen_released[1];
        find_released()
    :: else ->
#ifndef FAULT_WRITER_UNANNOUNCED
        prepare_sleep(WRITER);
#endif
        find_released();
        if
        :: OBSTACLES -> sleep(WRITER); find_released()
        :: else
        fi
    od
}

proctype writer()
{
    byte phase, place, written[READERS], seen_released[READERS], busy;
    byte holder[ROOM]; /* the bit of the flag whose slot was last there */
    for (phase : 1 .. PHASES) {
        if
        :: send(0); send(1)
        :: true ->
            if
            :: place = phase % ROOM
#if !SLEEPY /* for fewer states */
            :: place = (phase + 1) % ROOM
            :: place = BESIDE(FLAG(phase))
#endif
            fi;
            if
            :: OBSTACLES -> find_released()
            :: else
            fi;
            wait_for_room();
            write_slot();
            place = 0 /* for fewer states */
        fi
    }
}

#define IS_PUBLISHED (stamp[FLAG(phase)] == phase)

inline release()
{
    d_step { own_released[me] = own_released[me] ^ BIT(phase); land(me) }
}

inline take_from_slot()
{
    got = offset[FLAG(phase)];
#ifdef FAULT_EARLY_RELEASE
    release();
    got = data[got];
#else
    got = data[got];
    release();
#endif
    slot_wake(me, WRITER)
}

/* Leaves `got` at 0 if the part has not come. A message may be of a later phase. */
inline look()
{
    if
    :: IS_PUBLISHED -> take_from_slot(); assert(got == phase)
    :: else ->
        if
        :: len(messages[me]) > 0 ->
            if
#ifndef FAULT_ONE_LOOK_AT_FLAG
            :: IS_PUBLISHED -> take_from_slot()
#endif
            :: else -> messages[me]?got
            fi;
            assert(got == phase)
        :: else
        fi
    fi
}

proctype reader(byte me)
{
    byte phase = 1, got;
    bool sleepy;
    do
    :: phase > PHASES -> break
    :: d_step { phase <= PHASES && !READS(me, phase) -> phase++ }
    :: else ->
        look();
        if
        :: d_step { got -> phase++; got = 0; sleepy = false }
        :: !got && sleepy -> sleep(me); sleepy = false
        :: !got && !MAY_SLEEP(me) -> IS_PUBLISHED || len(messages[me]) > 0
        :: !got && MAY_SLEEP(me) && !sleepy ->
            prepare_sleep(me);
#ifdef FAULT_NO_LAST_LOOK
            sleep(me)
#else
            sleepy = true
#endif
        fi
    od
}

init
{
    atomic {
        run writer();
        run reader(0);
        run reader(1)
    }
}
