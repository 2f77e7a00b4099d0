/* src/transport/shm/ring.h, for spin: every record arrives once, whole and in order.
 *
 * The writer's plain stores land in any order, and only a release holds the stamp behind them. Each
 * payload line holds the worst value possible: the stamp that its line will have a lap later.
 * Defining a FAULT_ name takes one safeguard away, and then spin must find an error. */
#define LINES 4
#define MOST_PAYLOAD 2 /* lines, which run on into the slack */
#define RECORDS 7

#define AT(position) ((position) % LINES)
#define STAMP(position) ((position) + 1)
#define LAP_END(position) (((position) / LINES + 1) * LINES)
#define AFTER(position, payload) \
    (position + 1 + payload < LAP_END(position) -> position + 1 + payload : LAP_END(position))

byte stamp[LINES + MOST_PAYLOAD]; /* each line's first word */
byte number[LINES + MOST_PAYLOAD];
byte length[LINES];
byte consumed;

active proctype writer()
{
    byte position, dirty_until, next, sent, payload, line;
    bool to_write[1 + MOST_PAYLOAD];
    bool to_clear, to_publish;
    do
    :: sent == RECORDS -> break
    :: else ->
        select(payload : 0 .. MOST_PAYLOAD);
        next = AFTER(position, payload);
#ifdef FAULT_NO_SPARE_LINE
        next <= consumed + LINES;
#else
        next + 1 <= consumed + LINES;
#endif
        d_step {
            sent++;
            dirty_until = (next - position > 1 -> next + LINES : dirty_until);
#ifndef FAULT_NO_CLEARING
            to_clear = next < dirty_until;
#endif
            to_publish = true;
            for (line : 0 .. payload) {
                to_write[line] = true
            }
            line = 0
        }
        do
        :: d_step {
            to_write[0] -> to_write[0] = false;
            number[AT(position)] = sent;
            length[AT(position)] = payload
        }
        :: d_step {
            to_write[1] -> to_write[1] = false;
            number[AT(position) + 1] = sent;
            stamp[AT(position) + 1] = STAMP(position + 1 + LINES)
        }
        :: d_step {
            to_write[2] -> to_write[2] = false;
            number[AT(position) + 2] = sent;
            stamp[AT(position) + 2] = STAMP(position + 2 + LINES)
        }
        :: d_step { to_clear -> to_clear = false; stamp[AT(next)] = 0 }
        :: d_step {
#ifdef FAULT_NO_RELEASE
            to_publish ->
#else
            to_publish && !to_clear && !to_write[0] && !to_write[1] && !to_write[2] ->
#endif
            to_publish = false;
            stamp[AT(position)] = STAMP(position)
        }
        :: !to_publish && !to_clear && !to_write[0] && !to_write[1] && !to_write[2] -> break
        od;
        position = next
    od
}

active proctype reader()
{
    byte position, received, payload, line;
    do
    :: received == RECORDS -> break
    :: received < RECORDS && stamp[AT(position)] == STAMP(position) ->
        received++;
        payload = length[AT(position)];
#ifdef FAULT_EARLY_CONSUME
        consumed = AFTER(position, payload);
#endif
        for (line : 0 .. payload) {
            assert(number[AT(position) + line] == received)
        }
        position = AFTER(position, payload);
        consumed = position
    od
}
