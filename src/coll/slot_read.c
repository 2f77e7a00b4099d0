/* Finds a plan's parts in their writers' slots, or in the messages that came instead, and copies or
 * combines them. */
#include "base/error.h"
#include "coll/steps.h"
#include "p2p/p2p.h"
#include "transport/shm/slots.h"
#include "transport/shuffle.h"

enum {
    SPINS = 48, /* before the progress loop takes over */
    PREFETCHED = 512,
    TILE = 1024,
    MOST_PARTIAL_SUMS = 12,
};
_Static_assert(WEFT_MOST_LOCAL_RANKS < 1 << MOST_PARTIAL_SUMS, "one for each height of the tree");

/* Ranks that differ in length might wait for each other's later phases, so one that finds that
 * quits. */
WEFT_COLD static void fail_and_quit(weft_plan *plan, int error)
{
    weft_plan_fail(plan, error);
    plan->has_quit = true;
}

/* Where this rank's part of a slot is, or NULL if the slot was not written for it. */
static inline const char *part_in(const weft_slot *slot, uint32_t place, size_t *bytes)
{
    const char *data = weft_slot_data(slot);
    place = slot->parts == 1 ? 0 : place < slot->parts ? place : place % slot->parts;
    if (slot->part_bytes != WEFT_UNEQUAL_PARTS) {
        *bytes = slot->part_bytes;
        return data + place * *bytes;
    }
    const uint32_t *bounds = (const uint32_t *)data + place;
    const uint32_t start = bounds[0] & ~WEFT_NO_READER;
    *bytes = (bounds[1] & ~WEFT_NO_READER) - start;
    return bounds[1] & WEFT_NO_READER ? NULL : data + start;
}

/* The copy may take long, so it is made from one on the host. */
WEFT_NOINLINE static int copy_to_device(weft_plan *plan, const weft_buffer *into, const char *data)
{
    const weft_buffer from = weft_bytes(data, into->bytes);
    weft_buffer kept;
    WEFT_TRY(weft_scratch_new(&plan->arrivals, &from, &kept));
    weft_buffer_copy(&kept, &from);
    weft_copy_as_part(plan->request, into, &kept);
    return MPI_SUCCESS;
}

static inline void release(int writer, int index)
{
    weft_shuffle_stall(64);
    weft_slot_release(writer, index);
    weft_slot_wake(writer);
}

/* An operand stays in its slot until all have come. */
static inline void take_from_slot(weft_plan *plan, weft_part *part, const weft_slot *slot,
                                  int index)
{
    size_t bytes;
    const char *data = part_in(slot, plan->polled.place, &bytes);
    if (weft_unlikely(slot->total != plan->polled.phase.total)) {
        fail_and_quit(plan,
                      weft_fail_internal_length(part->peer, slot->total ? slot->total : bytes,
                                                plan->polled.phase.total ? plan->polled.phase.total
                                                                         : part->buffer.bytes));
        data = NULL; /* It may not be for this rank. If it is, quitting gives it back. */
    } else if (weft_unlikely(bytes != part->buffer.bytes)) {
        weft_plan_fail(plan, weft_fail_internal_length(part->peer, bytes, part->buffer.bytes));
    } else if (plan->polled.reduces) {
        weft_each_line(weft_fetch_line, data, weft_min(bytes, PREFETCHED));
        part->operand = data;
        part->state = WEFT_PART_HELD;
        return;
    } else if (weft_unlikely(part->buffer.device) && bytes > 0) {
        weft_plan_fail(plan, copy_to_device(plan, &part->buffer, data));
    } else if (bytes > 0) {
        weft_buffer_write(&part->buffer, 0, bytes, data);
    }
    part->state = WEFT_PART_TAKEN;
    if (weft_likely(data)) {
        release(part->local_rank, index);
    }
}

static void take_from_message(weft_plan *plan, weft_part *part)
{
    weft_buffer into = part->buffer;
    part->state = WEFT_PART_TAKEN;
    if (plan->polled.reduces) {
        into.device = NULL;
        const int error = weft_scratch_new(&plan->arrivals, &into, &into);
        if (error) {
            weft_plan_break_off(plan, error);
            return;
        }
        part->operand = weft_dense_address(&into, 0);
    }
    weft_plan_start_receive(plan, &into, part->peer);
}

/* A message may be of a later phase, and a rank may have quit in one. Then this phase's slot was
 * written before, so the slot is looked for again. */
WEFT_NOINLINE static void look_elsewhere(weft_plan *plan, weft_part *part, int index,
                                         uint64_t stamp)
{
    const bool has_quit = weft_slots_have_quit(part->local_rank, plan->key);
    const weft_message *message = weft_plan_find_message(plan, part->peer);
    if ((!has_quit && !message) || weft_slot_find(part->local_rank, index, stamp)) {
        return;
    }
    if (!message) {
        fail_and_quit(
            plan, weft_fail(MPI_ERR_COUNT,
                            "rank %d has found that the ranks pass different amounts of data. "
                            "Make the same collective calls in the same order on every rank, with "
                            "counts and datatypes that describe the same amount of data.",
                            part->peer));
        return;
    }
    if (message->size != part->buffer.bytes && message->size > 0 && plan->polled.phase.total > 0) {
        fail_and_quit(plan,
                      weft_fail_internal_length(part->peer, message->size, part->buffer.bytes));
    }
    take_from_message(plan, part);
}

static void release_operands(weft_plan *plan)
{
    const int index = weft_slot_index(plan, &plan->polled.phase);
    weft_part *parts = plan->parts + plan->polled.first;
    for (weft_part *part = parts; part < parts + plan->polled.count; part++) {
        if (part->state == WEFT_PART_HELD) {
            part->state = WEFT_PART_TAKEN;
            release(part->local_rank, index);
        }
    }
}

/* Takes the parts that have come. Returns whether there were any. */
static inline bool take_parts(weft_plan *plan)
{
    const int index = weft_slot_index(plan, &plan->polled.phase);
    const uint64_t stamp = weft_slot_stamp(plan, &plan->polled.phase);
    const bool may_be_elsewhere =
        weft_plan_own_comm(plan)->unexpected.first || atomic_load(weft_slots.quit_count) > 0;
    const int missing = plan->missing;
    weft_part *parts = plan->parts + plan->polled.first;
    for (weft_part *part = parts; part < parts + plan->polled.count; part++) {
        if (part->state != WEFT_PART_MISSING) {
            continue;
        }
        const weft_slot *slot = weft_slot_find(part->local_rank, index, stamp);
        if (slot) {
            take_from_slot(plan, part, slot, index);
        } else if (weft_unlikely(may_be_elsewhere)) {
            look_elsewhere(plan, part, index, stamp);
        }
        plan->missing -= part->state != WEFT_PART_MISSING;
    }
    if (weft_unlikely(plan->has_quit)) {
        release_operands(plan);
        weft_slots_quit(plan->key);
        plan->missing = 0;
    }
    return plan->missing != missing;
}

static bool poll_for_parts(weft_poller *poller)
{
    weft_plan *plan = weft_container_of(poller, weft_plan, poller);
    const bool moved = take_parts(plan);
    if (plan->missing == 0) {
        weft_poller_stop(poller);
    }
    return moved;
}

WEFT_FLATTEN void weft_plan_start_read(weft_plan *plan, const weft_slot_step *step)
{
    const bool skips = weft_plan_skips_slots(plan);
    plan->polled = *step;
    plan->missing = 0;
    if (weft_unlikely(plan->arrivals)) {
        weft_scratch_free(plan->arrivals);
        plan->arrivals = NULL;
    }
    weft_part *parts = plan->parts + step->first;
    for (weft_part *part = parts; part < parts + step->count; part++) {
        part->state = WEFT_PART_TAKEN;
        if (part->local_rank >= 0 && !skips) {
            part->state = WEFT_PART_MISSING;
            plan->missing++;
        }
    }
    /* Spinning here keeps the lock, and attends to nothing else. */
    const bool spins = !plan->crowded && !plan->recording && weft_worker.waiters_awake == 0 &&
                       weft_worker.under_way == 1;
    for (int turns = spins ? SPINS : 1; plan->missing > 0;) {
        if (take_parts(plan) && spins) {
            continue;
        }
        if (--turns == 0) {
            break;
        }
        weft_relax();
    }
    if (plan->missing > 0) {
        weft_poller_start(&plan->poller, plan->request, poll_for_parts);
    }
}

/* Combines a tile of every operand at a time, so that the partial sums stay in the first cache. An
 * operand is merged with the sums before it as soon as they are its siblings. */
static void combine(weft_kernel *kernel, const weft_part *parts, int count, char *out, size_t bytes,
                    size_t element)
{
    static _Alignas(WEFT_CACHE_LINE) char sums[MOST_PARTIAL_SUMS][TILE];
    static const char *waiting[MOST_PARTIAL_SUMS];
    const size_t tile = count > 2 ? TILE : bytes;
    for (size_t offset = 0; offset < bytes; offset += tile) {
        const size_t elements = weft_min(tile, bytes - offset) / element;
        int depth = 0;
        for (int i = 1; i <= count; i++) {
            const char *value = parts[i - 1].operand + offset;
            for (int left = i == count ? 0 : depth - __builtin_ctz(i); depth > left;) {
                char *sum = --depth == 0 && i == count ? out + offset : sums[depth];
                kernel(sum, waiting[depth], value, elements);
                value = sum;
            }
            waiting[depth++] = value;
        }
    }
}

/* Only a rank on a host that expected no GPU comes here with device data. */
WEFT_NOINLINE static int combine_on_host(weft_plan *plan, weft_part *own, const weft_buffer *out)
{
    weft_buffer copy = *out;
    copy.device = NULL;
    WEFT_TRY(weft_scratch_new(&plan->arrivals, &copy, &copy));
    WEFT_TRY(weft_buffer_copy(&copy, &own->buffer));
    own->operand = weft_dense_address(&copy, 0);
    combine(plan->reduction.kernel, plan->parts + plan->polled.first, plan->polled.count,
            weft_dense_address(&copy, 0), out->bytes, out->type->size);
    return weft_buffer_copy(out, &copy);
}

WEFT_FLATTEN void weft_plan_combine_parts(weft_plan *plan, const weft_buffer *out)
{
    weft_part *parts = plan->parts + plan->polled.first;
    const int count = plan->polled.count;
    weft_part *own = parts;
    while (own->local_rank >= 0) {
        own++;
    }
    if (weft_unlikely(plan->request->error)) {
        /* There is nothing to combine, but the slots must still be released. */
    } else if (count == 1) {
        weft_plan_fail(plan, weft_buffer_copy(out, &own->buffer));
    } else if (weft_unlikely(out->device || own->buffer.device)) {
        weft_plan_fail(plan, combine_on_host(plan, own, out));
    } else {
        own->operand = weft_dense_address(&own->buffer, 0);
        combine(plan->reduction.kernel, parts, count, weft_dense_address(out, 0), out->bytes,
                out->type->size);
    }
    release_operands(plan);
}
