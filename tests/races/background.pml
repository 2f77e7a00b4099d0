/* src/base/lock.c and src/engine/background.c, for spin: the biased lock, which the background thread
 * borrows, and the hand-over to that thread.
 *
 * The program makes a few calls, each of which may start a transfer or poll, and then stays outside
 * MPI until its transfers have ended. A packet ends each, at any time. So a lost hand-over is a
 * deadlock here. The biased thread's stores to `held` wait in a buffer until a fence, a membarrier or
 * chance lets them out. With SECOND_THREAD, another of the program's threads makes a call too.
 * Defining a FAULT_ name takes one safeguard away, and then spin must find an error. */
#define CALLS (ROOM + 1)

bool held, revoked, shared, mutex;
chan buffer = [2] of { bool };
byte inside; /* threads that have the lock */

bool will_come, armed;
bool timer_pending, timer_expired;
byte under_way, sent, packets;

inline fence()
{
    atomic {
        do
        :: buffer ? held
        :: empty(buffer) -> break
        od
    }
}

active proctype hardware()
{
end:
    do
    :: buffer ? held
    :: d_step { timer_pending -> timer_pending = false; timer_expired = true }
    :: d_step { sent > 0 -> sent--; packets++ }
    od
}

inline take_mutex()
{
    atomic { !mutex -> mutex = true }
}

inline revoke()
{
    if
#ifdef FAULT_ONE_MEMBARRIER
    :: !revoked ->
#else
    :: !revoked || held ->
#endif
        revoked = true;
#ifndef FAULT_NO_MEMBARRIER
        fence()
#endif
    :: else
    fi
}

inline lock()
{
    if
    :: has_bias -> buffer ! true; slow = revoked
    :: else -> slow = true
    fi;
    if
    :: slow && has_bias ->
        buffer ! false;
        fence();
        take_mutex();
        if
        :: shared -> has_bias = false
        :: else -> held = true; revoked = false; mutex = false
        fi
    :: slow && !has_bias ->
        take_mutex();
        shared = true;
        revoke();
        !held
    :: else
    fi;
    atomic { slow = false; inside++; assert(inside == 1) }
}

inline unlock()
{
    inside--;
    if
    :: has_bias -> buffer ! false
    :: else -> mutex = false
    fi
}

inline disarm()
{
#ifndef FAULT_STAYS_ARMED
    if
    :: armed -> armed = false; will_come = false
    :: else
    fi
#else
    skip
#endif
}

inline progress()
{
    d_step { under_way = under_way - packets; packets = 0 }
}

/* A poll leaves the transports disarmed, so that no packet wakes the thread. */
bool transports_armed;

inline call_thread()
{
#ifndef FAULT_LATE_PROMISE
    will_come = true;
#endif
    if
    :: under_way == 0 -> will_come = false
    :: else ->
        if
        :: timer_pending
        :: else -> d_step { timer_pending = true; timer_expired = false }
        fi;
#ifdef FAULT_LATE_PROMISE
        will_come = true
#endif
    fi
}

proctype program(bool has_bias; byte calls)
{
    bool slow, has_work;
    do
    :: calls == 0 -> break
    :: else ->
        calls--;
        lock();
        if
        :: true -> disarm(); d_step { under_way++; sent++ }
        :: true -> disarm(); transports_armed = false; progress()
        :: skip
        fi;
        has_work = under_way > 0;
#ifdef FAULT_EARLY_LOOK
        has_work = has_work && !will_come;
#endif
        unlock();
        do
        :: has_work && !will_come ->
            lock();
            call_thread();
            has_work = under_way > 0;
            unlock();
#ifdef FAULT_ONE_TRY
            break
#endif
        :: else -> break
        od;
        has_work = false
    od;
    under_way == 0
}

active proctype background()
{
    bool listens;
end:
    do
    :: timer_expired || (listens && transports_armed && packets > 0) ->
        d_step { timer_expired = false; listens = false }
        will_come = false;
        if
        :: atomic { !mutex -> mutex = true };
            revoke();
            if
            :: !held ->
                atomic { inside++; assert(inside == 1); armed = false }
                progress();
                if
                :: under_way > 0 ->
                    d_step { transports_armed = true; listens = true; armed = true }
                    will_come = true
                :: else
                fi;
                inside--
            :: else
            fi;
            mutex = false
        :: mutex
        fi
    od
}

init
{
    atomic {
        run program(true, CALLS);
#ifdef SECOND_THREAD
        run program(false, 1)
#endif
    }
}
