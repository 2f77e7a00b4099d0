/* Rows for ranks on two hosts. comparison/perftest.py repeats two of them with bare UCX. */
#include "rows.h"

const benchmark_row network_rows[] = {
    {"ping-pong 8 B", &untouched, .size = 8},
    {"ping-pong 3 KB", &untouched, .size = 3000},
    {"ping-pong 48 KB", &untouched, .size = 48000},
    {"ping-pong 800 KB", &untouched, .size = 800000},
    {"ping-pong 12 MB", &untouched, .size = 12000000},
    {"1 MB in a window of 16", &window, .size = 1000000},
    {"allreduce 8 B", &allreduce, .size = 8},
    {"allreduce 3 KB", &allreduce, .size = 3000},
    {"allreduce 48 KB", &allreduce, .size = 48000},
    {"allreduce 800 KB", &allreduce, .size = 800000},
    {"allreduce 24 MB", &allreduce, .size = 24000000},
    {0},
};

const benchmark_row crowded_network_rows[] = {
    {"allreduce 8 B", &allreduce, .size = 8},
    {"allreduce 48 KB", &allreduce, .size = 48000},
    {"allreduce 800 KB", &allreduce, .size = 800000},
    {0},
};
