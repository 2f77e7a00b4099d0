#include "launcher/remote/rank_order.h"

#include "launcher/quit.h"
#include "launcher/ranges.h"
#include "launcher/remote/hosts.h"

#include <stdlib.h>
#include <string.h>

void rank_order_deal(const host_share *shares, int count, int turn, int size, int *dealt)
{
    int *open = allocate(count, sizeof(int)); /* the shares that still have room */
    for (int index = 0; index < count; index++) {
        open[index] = index;
    }
    int rank = 0;
    for (long taken = 0; rank < size; taken += turn) {
        int still_open = 0;
        for (int index = 0; index < count; index++) {
            const long room = shares[open[index]].count - taken;
            const long now = turn && turn < room ? turn : room;
            for (long each = 0; each < now && rank < size; each++) {
                dealt[rank++] = open[index];
            }
            if (room > now) {
                open[still_open++] = open[index];
            }
        }
        count = still_open;
    }
    free(open);
}

void rank_order_print(FILE *out, const host_share *shares, int count, const int *numbers)
{
    int last = -1;
    for (const host_share *share = shares; share < shares + count; share++) {
        if (share->count == 0) {
            continue;
        }
        fputc(last < 0 ? '/' : ',', out);
        if (numbers[share->host] != last + 1) {
            fprintf(out, "%d=", numbers[share->host]);
        }
        fprintf(out, "%d", share->count);
        last = numbers[share->host];
    }
}

static int take_number(const char **text, int most)
{
    number_range range;
    if (!ranges_take(text, &range) || range.first > most) {
        quit(STATUS_USAGE, "the order of the ranks is damaged. Leave --as-rank to mpirun itself.");
    }
    return range.first;
}

/* Adds the ranks of "/SHARES", and moves `*text` past it. */
static void take_shares(const char **text, int turn, rank_hosts *order)
{
    host_share *shares = allocate(strcspn(*text + 1, "/"), sizeof *shares);
    int count = 0;
    int size = order->size;
    host_share share = {.host = -1};
    do {
        ++*text;
        share.host++;
        if ((*text)[strspn(*text, "0123456789")] == '=') {
            share.host = take_number(text, MOST_HOSTS);
            ++*text;
        }
        share.count = take_number(text, MOST_RANKS_ON_HOSTS - size);
        size += share.count;
        shares[count++] = share;
    } while (**text == ',');

    order->hosts = require_memory(reallocarray(order->hosts, size + 1, sizeof(int)));
    rank_order_deal(shares, count, turn, size - order->size, order->hosts + order->size);
    for (; order->size < size; order->size++) {
        order->hosts[order->size] = shares[order->hosts[order->size]].host;
    }
    free(shares);
}

rank_hosts rank_order_read(const char *text)
{
    rank_hosts order = {0};
    const int turn = take_number(&text, INT32_MAX);
    while (*text == '/') {
        take_shares(&text, turn, &order);
    }
    return order;
}

rank_place rank_order_place(rank_hosts order, int rank)
{
    rank_place place = {.rank = rank, .size = order.size, .host = order.hosts[rank]};
    for (int other = 0; other < order.size; other++) {
        place.local_size += order.hosts[other] == place.host;
        place.local_rank += order.hosts[other] == place.host && other < rank;
    }
    return place;
}
