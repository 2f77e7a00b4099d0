/* The verbs of coll/slots.h as actions, with the checks that a rank can make by itself. */
#include "coll/simulator/machine.h"
#include "coll/slots.h"

#include <stdlib.h>

void weft_plan_part(weft_plan *plan, weft_buffer buffer, int peer)
{
    program *p = program_of(plan);
    if (peer < 0 || peer >= plan->size || plan->rank < 0) {
        report(NO_SUCH_PEER, p->rank);
        return;
    }
    peer = weft_plan_peer(plan, peer);
    if (world.host_of[peer] != world.host_of[p->rank]) {
        report(PEER_ON_OTHER_HOST, p->rank);
    }
    if (p->listed_count == p->listed_capacity) {
        p->listed_capacity = 2 * p->listed_capacity + 8;
        p->listed = resize(p->listed, p->listed_capacity, sizeof *p->listed);
    }
    p->listed[p->listed_count++] =
        (part){address_of(plan, buffer, buffer.bytes), buffer.bytes, peer};
}

static part_list *use_up_parts(program *p, int place)
{
    part_list *list = resize(NULL, 1, sizeof *list + p->listed_count * sizeof(part));
    *list = (part_list){p->lists, &p->lists, p->plan.phase, place, .count = p->listed_count};
    for (int i = 0; i < list->count; i++) {
        list->parts[i] = p->listed[i];
    }
    p->listed_count = 0;
    if (p->lists) {
        p->lists->link = &list->earlier;
    }
    p->lists = list;
    return list;
}

void drop_list(const part_list *list)
{
    *list->link = list->earlier;
    if (list->earlier) {
        list->earlier->link = list->link;
    }
    free((void *)list);
}

static void write_parts(program *p, weft_verb verb)
{
    const part_list *list = use_up_parts(p, 0);
    bool has_readers = false;
    for (const part *each = list->parts; each < list->parts + list->count; each++) {
        has_readers |= each->peer != p->rank;
        if (verb == WEFT_WRITE_ONCE &&
            (each->address != list->parts->address || each->bytes != list->parts->bytes)) {
            report(PARTS_MISLISTED, p->rank);
        }
    }
    if (!has_readers) {
        drop_list(list);
        return;
    }
    if (is_same_phase(&p->last_written, &list->phase)) {
        report(WROTE_TWICE, p->rank);
    }
    p->last_written = list->phase;
    emit(&p->plan, (action){.verb = verb, .list = list});
}

void weft_plan_write_each(weft_plan *plan)
{
    write_parts(program_of(plan), WEFT_WRITE_EACH);
}

void weft_plan_write_once(weft_plan *plan)
{
    write_parts(program_of(plan), WEFT_WRITE_ONCE);
}

void weft_plan_read(weft_plan *plan, int place)
{
    emit(plan, (action){.verb = WEFT_READ_PARTS, .list = use_up_parts(program_of(plan), place)});
    weft_plan_wait(plan);
}

void weft_plan_read_reduce(weft_plan *plan, weft_buffer out, int place)
{
    program *p = program_of(plan);
    part_list *list = use_up_parts(p, place);
    list->reduces = true;
    const uintptr_t sum = address_of(plan, out, out.bytes);
    int own_parts = 0;
    for (const part *each = list->parts; each < list->parts + list->count; each++) {
        own_parts += each->peer == p->rank;
        if (each->bytes != out.bytes) {
            report(LENGTHS_DIFFER, p->rank);
        } else if (each->address != sum && overlap(each->address, out.bytes, sum, out.bytes)) {
            report(BUFFER_IN_USE, p->rank);
        }
    }
    if (own_parts != 1 || !plan->reduction.kernel) {
        report(PARTS_MISLISTED, p->rank);
    }
    emit(plan, (action){.verb = WEFT_READ_PARTS, .bytes = out.bytes, .out = sum, .list = list});
    weft_plan_wait(plan);
}

/* All ranks of a team would make the same one, so they share it. */
const weft_hierarchy *weft_plan_hierarchy(weft_plan *plan)
{
    program *first = &world.programs[weft_plan_peer(plan, 0)];
    weft_hierarchy **known = &first->hierarchies[weft_plan_scope(plan)];
    if (*known) {
        return *known;
    }
    weft_locality *where = allocate(plan->size, sizeof *where);
    for (int rank = 0; rank < plan->size; rank++) {
        where[rank] = world.seats[weft_plan_peer(plan, rank)].locality;
    }
    const bool is_placed = !plan->crowded && plan->size > weft_most_in_one_group(false);
    weft_hierarchy_new(is_placed ? where : NULL, plan->size, plan->crowded, known);
    free(where);
    return *known;
}

void free_parts(program *p)
{
    while (p->lists) {
        part_list *earlier = p->lists->earlier;
        free(p->lists);
        p->lists = earlier;
    }
    for (int scope = 0; scope < WEFT_SCOPES; scope++) {
        free(p->hierarchies[scope]);
    }
    free(p->listed);
}
