/* These constants are assumptions, chosen as typical of servers with two sockets. No host with many
 * cores was measured for them. Only the software's costs were timed, between two cores. */
#include "coll/simulator/costs.h"

host_model costs = {
    .at[SAME_CACHE] = {.latency = 30e-9, .turn = 5e-9, .bandwidth = 15e9},
    .at[SAME_SOCKET] = {.latency = 100e-9, .turn = 25e-9, .bandwidth = 8e9},
    .at[OTHER_SOCKET] = {.latency = 200e-9, .turn = 40e-9, .bandwidth = 5e9},
    .serial_share = 0.25,
    .socket_bandwidth = 50e9,
    .copy_bandwidth = 20e9,
    .combine_bandwidth = 40e9,

    .message = 60e-9,
    .piece = 8 * 1024,
    .shortest_direct = 64 * 1024,
    .kernel_call = 1e-6,
    .kernel_slowdown = 1.4,

    .verb = 40e-9,
    .part = 8e-9,
};

link_model network = {.latency = 2e-6, .gap = 0.1e-6, .bandwidth = 12.5e9};
