/* What the tests that run the simulator share. */
#pragma once

#include "base/settings.h"
#include "coll/simulator/simulator.h"
#include "support/unit.h"

enum {
    ELEMENT = sizeof(uint32_t),
    MOST_SMALL = 130, /* Every number of ranks is tried up to here. */
    SEGMENT = 64 * 1024,
};

static inline int ceiling_log(int count)
{
    int bits = 0;
    while (1 << bits < count) {
        bits++;
    }
    return bits;
}

static inline int draw(uint64_t *seed, int limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int)((*seed >> 33) % limit);
}

/* Check's own assertions cost a system call even when they hold. */
static inline void expect(bool holds, const char *what, const trial *t, const outcome *o)
{
    if (!holds) {
        ck_abort_msg(
            "%s of %zu bytes, %d ranks, %s by %d, %s %s, slots %s, crowded %d, %s, root %d, "
            "in place %d, setting %zu, segment %zu: "
            "rank %d %s (%d steps, %d and %zu bytes between %d hosts, %d units)",
            collective_names[t->collective], t->bytes, t->ranks, placement_names[t->placement],
            t->per_host, topology_names[t->topology], binding_names[t->binding],
            slot_play_names[t->slots], t->crowded, operation_names[t->operation], t->root,
            t->in_place, weft_settings.collectives, weft_settings.segment, o->faulty_rank, what,
            o->steps, o->network_steps, o->between_hosts.bytes, o->hosts, o->units);
    }
}

static inline outcome simulate_faultless(const trial *t)
{
    const outcome o = simulate(t);
    expect(o.fault == NO_FAULT, describe_fault(o.fault), t, &o);
    return o;
}
