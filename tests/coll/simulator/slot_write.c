/* Keeps the slots and plays writes, by the rules of src/coll/slot_write.c. */
#include "coll/simulator/slot.h"
#include "coll/steps.h"

#include <stdlib.h>
#include <string.h>

enum {
    TABLE_ALIGNMENT = 32
};

static slot **slots; /* by rank, and then by flag */

static int index_of(int writer, const weft_phase *phase)
{
    return weft_slot_index(&world.programs[writer].plan, phase);
}

static slot **flag_of(int writer, const weft_phase *phase)
{
    return &slots[(size_t)writer * WEFT_SLOTS + index_of(writer, phase)];
}

slot *find_slot(int writer, const weft_phase *phase)
{
    slot *s = *flag_of(writer, phase);
    return s && is_same_phase(&s->list->phase, phase) ? s : NULL;
}

void empty_slot(slot *s)
{
    for (int i = 0; i < s->list->count; i++) {
        free_lines(&s->parts[i].lines);
    }
    free_lines(&s->flag);
    free(s->data);
    free(s->news);
    free(s->parts);
    s->parts = NULL;
}

static void free_slot(slot *s)
{
    if (s->parts) {
        empty_slot(s);
    }
    drop_list(s->list);
    free(s);
}

void start_slots(void)
{
    slots = allocate((size_t)world.trial->ranks * WEFT_SLOTS, sizeof *slots);
}

void stop_slots(void)
{
    for (size_t i = 0; i < (size_t)world.trial->ranks * WEFT_SLOTS; i++) {
        if (slots[i] && slots[i]->unread > 0) {
            report(SLOT_UNREAD, slots[i]->flag.writer);
        }
        if (slots[i]) {
            free_slot(slots[i]);
        }
    }
    free(slots);
}

static layout lay_out(int writer, const part_list *list, bool once)
{
    size_t sum = 0;
    size_t longest = 0;
    size_t readers = 0;
    for (const part *each = list->parts; each < list->parts + list->count; each++) {
        if (each->peer != writer) {
            sum += each->bytes;
            longest = weft_max(longest, each->bytes);
            readers++;
        }
    }
    const size_t parts = once ? 1 : list->count;
    if (sum == readers * longest && readers + 1 >= parts) {
        return (layout){longest, 0, parts * longest};
    }
    const size_t table = weft_round_up((parts + 1) * sizeof(uint32_t), TABLE_ALIGNMENT);
    return (layout){longest, table, table + sum};
}

static bool fits(int writer, const part_list *list, layout l)
{
    if (list->phase.total > 0 && l.bytes > WEFT_LONGEST_SLOT) {
        report(SLOT_TOO_LONG, writer);
    }
    return l.bytes <= WEFT_LONGEST_SLOT && l.longest <= list->phase.longest_part;
}

static void send_parts(int writer, const part_list *list)
{
    for (const part *each = list->parts; each < list->parts + list->count; each++) {
        if (each->peer != writer) {
            start_send(writer, &(action){.verb = WEFT_SEND,
                                         .peer = each->peer,
                                         .bytes = each->bytes,
                                         .left = each->address});
        }
    }
}

/* A part that is shorter than a line counts as lying wholly in the one where it begins. */
static void place_parts(int writer, slot *s)
{
    size_t offset = s->layout.table;
    for (int i = 0, first = 0; i < s->list->count; i++) {
        const part *each = &s->list->parts[i];
        const bool shares_line =
            i > 0 && each->bytes < WEFT_CACHE_LINE &&
            offset / WEFT_CACHE_LINE == s->parts[first].offset / WEFT_CACHE_LINE;
        first = s->once || shares_line ? first : i;
        s->parts[i] = (written_part){offset, first, .lines.writer = writer};
        s->parts[first].lines.shared = first != i;
        s->unread += each->peer != writer;
        if (!s->once) {
            offset += !s->layout.table ? s->layout.longest : each->peer != writer ? each->bytes : 0;
        }
    }
}

static void fill(int writer, slot *s)
{
    process *p = &processes[writer];
    s->data = world.trial->without_data ? NULL : resize(NULL, s->layout.bytes, 1);
    for (int i = 0; i < (s->once ? 1 : s->list->count); i++) {
        const part *each = &s->list->parts[i];
        if (each->peer == writer && !s->once) {
            continue;
        }
        const action copy = {.verb = WEFT_COPY, .bytes = each->bytes, .left = each->address};
        check_buffers(writer, &copy);
        if (s->data && each->bytes > 0) {
            memcpy(s->data + s->parts[i].offset, (void *)each->address, each->bytes);
        }
        p->copied += each->bytes;
        p->now.time += (double)each->bytes / costs.copy_bandwidth;
    }
}

static void write_slot(int writer, const part_list *list, layout l, bool once)
{
    slot *s = allocate(1, sizeof *s);
    *s = (slot){.list = list, .once = once, .layout = l, .news = copy_news_of(writer)};
    s->parts = allocate(list->count, sizeof *s->parts);
    place_parts(writer, s);
    fill(writer, s);
    s->flag = (lines){.writer = writer, .shared = s->unread > 1};
    s->published = processes[writer].now;
    *flag_of(writer, &list->phase) = s;
    world.outcome.slots++;
    for (const part *each = list->parts; each < list->parts + list->count; each++) {
        transfer *waiting = first_unmatched(each->peer, writer, false);
        if (waiting && waiting->action.verb == WEFT_READ_PARTS) {
            match_slot(each->peer, waiting);
        }
    }
}

/* To use a flag again, its writer fetches a line from each reader, which says that it is done. */
static void reclaim(int writer, slot **flag)
{
    process *p = &processes[writer];
    slot *s = *flag;
    s->released.steps++;
    const moment start = later(p->now, s->released);
    p->now = start;
    for (const part *each = s->list->parts; each < s->list->parts + s->list->count; each++) {
        const size_t bytes = each->peer != writer ? WEFT_CACHE_LINE : 0;
        p->now.time = later_time(p->now.time, fetch_from(each->peer, writer, bytes, start.time));
    }
    free_slot(s);
    *flag = NULL;
}

bool try_write(int rank, const action *a)
{
    process *p = &processes[rank];
    const bool once = a->verb == WEFT_WRITE_ONCE;
    const layout l = lay_out(rank, a->list, once);
    const bool in_slot = fits(rank, a->list, l) && world.trial->slots == AS_SLOTS;
    slot **flag = flag_of(rank, &a->list->phase);
    if (world.trial->slots == AS_MESSAGES && p->awaited > 0) {
        return false;
    }
    if (in_slot && *flag && (*flag)->unread > 0) {
        (*flag)->in_the_way = true;
        p->awaited++;
        return false;
    }
    p->now.time += costs.verb + a->list->count * costs.part;
    if (!in_slot) {
        send_parts(rank, a->list);
        drop_list(a->list);
        return true;
    }
    if (*flag) {
        reclaim(rank, flag);
    } else {
        record_write(rank, index_of(rank, &a->list->phase));
    }
    write_slot(rank, a->list, l, once);
    return true;
}
