/* Prints the simulator's figures for one collective. */
#include "base/error.h"
#include "base/settings.h"
#include "coll/simulator/simulator.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_RANKS = 1 << 20,
    MOST_BYTES = 1 << 30,
};

static const char usage[] =
    "usage: simulate [OPTION]... COLLECTIVE RANKS BYTES\n"
    "  COLLECTIVE        barrier, bcast, gather, gatherv, scatter, scatterv, allgather,\n"
    "                    allgatherv, alltoall, alltoallv, reduce, allreduce, reduce-scatter,\n"
    "                    reduce-scatterv, scan or exscan\n"
    "  BYTES             of the vector or of one rank's block; may end in K or M\n"
    "  --placement WORD  one-host, own-hosts, block (the default), cyclic, uneven or random\n"
    "  --per-host RANKS  16 by default\n"
    "  --topology WORD   of each host: amd-256 (the default), amd-96, intel-64 or intel-112\n"
    "  --binding WORD    of its ranks to its cores: in-order (the default), by-socket or shuffled\n"
    "  --slots WORD      on (the default), off, or as-messages (as when a writer has none to "
    "spare)\n"
    "  --crowded         choose as for hosts with too few cores; the time is still for a core "
    "each\n"
    "  --operation WORD  ordered (as on floating-point numbers; the default), exact or user\n"
    "  --latency NS      of the network; 2000 by default\n"
    "  --bandwidth MB/S  of each host's link; 12500 by default\n"
    "  --ignore-hosts    use the algorithms in messages for one host\n"
    "  --check           move real data, and check the result\n"
    "  --untimed         count neither time nor cache lines, which is faster\n"
    "WEFT_COLLECTIVES and WEFT_SEGMENT act as they do in the library.\n";

static _Noreturn void refuse(const char *text)
{
    fprintf(stderr, "simulate: cannot use \"%s\" there.\n%s", text, usage);
    exit(2);
}

static int parse_word(const char *text, const char *const *words)
{
    for (int i = 0; words[i]; i++) {
        if (strcmp(text, words[i]) == 0) {
            return i;
        }
    }
    refuse(text);
}

static int parse_number(const char *text, int least, int most)
{
    char *end;
    const long number = strtol(text, &end, 10);
    const int scale = strcmp(end, "K") == 0 ? 1 << 10 : strcmp(end, "M") == 0 ? 1 << 20 : 1;
    if (end == text || (scale == 1 && *end) || number < least || number > most / scale) {
        refuse(text);
    }
    return (int)number * scale;
}

static void apply_option(int option, trial *t)
{
    switch (option) {
    case 'p':
        t->placement = (placement)parse_word(optarg, placement_names);
        break;
    case 'k':
        t->per_host = parse_number(optarg, 1, MOST_RANKS);
        break;
    case 't':
        t->topology = (topology)parse_word(optarg, topology_names);
        break;
    case 'n':
        t->binding = (binding)parse_word(optarg, binding_names);
        break;
    case 's':
        t->slots = (slot_play)parse_word(optarg, slot_play_names);
        break;
    case 'w':
        t->crowded = true;
        break;
    case 'u':
        t->untimed = true;
        break;
    case 'o':
        t->operation = (operation)parse_word(optarg, operation_names);
        break;
    case 'l':
        network.latency = parse_number(optarg, 0, INT32_MAX) * 1e-9;
        break;
    case 'b':
        network.bandwidth = parse_number(optarg, 1, INT32_MAX) * 1e6;
        break;
    case 'i':
        t->ignore_hosts = true;
        break;
    case 'c':
        t->without_data = false;
        break;
    default:
        fputs(usage, option == 'h' ? stdout : stderr);
        exit(option == 'h' ? 0 : 2);
    }
}

static trial parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        {"placement", required_argument, NULL, 'p'},
        {"per-host", required_argument, NULL, 'k'},
        {"topology", required_argument, NULL, 't'},
        {"binding", required_argument, NULL, 'n'},
        {"slots", required_argument, NULL, 's'},
        {"crowded", no_argument, NULL, 'w'},
        {"untimed", no_argument, NULL, 'u'},
        {"operation", required_argument, NULL, 'o'},
        {"latency", required_argument, NULL, 'l'},
        {"bandwidth", required_argument, NULL, 'b'},
        {"ignore-hosts", no_argument, NULL, 'i'},
        {"check", no_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    trial t = {.placement = BLOCK, .per_host = 16, .slots = AS_SLOTS, .without_data = true};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        apply_option(option, &t);
    }
    if (argc - optind != 3) {
        fputs(usage, stderr);
        exit(2);
    }
    t.collective = (collective)parse_word(argv[optind], collective_names);
    t.ranks = parse_number(argv[optind + 1], 1, MOST_RANKS);
    t.bytes = parse_number(argv[optind + 2], 0, MOST_BYTES);
    if (t.collective >= REDUCE && t.bytes % sizeof(uint32_t) != 0) {
        fputs("simulate: a reduction's BYTES must be a multiple of 4.\n", stderr);
        exit(2);
    }
    return t;
}

static void print_figures(const trial *t, const outcome *o)
{
    printf("ranks           %d, in %d units on %d hosts\n", t->ranks, o->units, o->hosts);
    printf("chain of waits  %d, and %d between hosts\n", o->steps, o->network_steps);
    printf("on hosts        %zu messages, %zu bytes, and %zu slots\n", o->on_hosts.messages,
           o->on_hosts.bytes, o->slots);
    printf("between hosts   %zu messages, %zu bytes\n", o->between_hosts.messages,
           o->between_hosts.bytes);
    printf("connections     %zu, with at most %d for a rank and %d for a host\n",
           o->connections.pairs, o->connections.most, o->most_connections_of_a_host);
    printf("pairs of hosts  %zu, with at most %d for a host\n", o->host_pairs.pairs,
           o->host_pairs.most);
    printf("sent            %zu bytes at most by a rank\n", o->most_sent);
    printf("copied          %zu bytes at most by a rank, and %zu in all\n", o->most_copied,
           o->all_copied);
    printf("scratch         %zu bytes\n", o->scratch);
    if (!t->untimed) {
        printf("cache lines     %zu across L3 caches, and %zu across sockets\n",
               o->lines_across_caches, o->lines_across_sockets);
        printf("writers         %d at most of a line\n", o->most_writers);
        printf("simulated time  %.2f us\n", o->seconds * 1e6);
    }
}

int main(int argc, char **argv)
{
    const trial t = parse_arguments(argc, argv);
    const int error = weft_settings_load();
    if (error) {
        fprintf(stderr, "simulate: %s\n", weft_error_message(error));
        return 2;
    }
    const outcome o = simulate(&t);
    if (o.fault != NO_FAULT) {
        fprintf(stderr, "simulate: rank %d %s.\n", o.faulty_rank, describe_fault(o.fault));
        return EXIT_FAILURE;
    }
    print_figures(&t, &o);
    return EXIT_SUCCESS;
}
