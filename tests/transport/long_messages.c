/* Long messages between two ranks that are mostly waiting for each other, which is when they are
 * got eagerly, copied by both together, or passed in bounce buffers. */
#include "support/ranks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST = 3 << 20,
    GUARD = 64
};

static void expect_message(const char *in, int bytes, int seed)
{
    static const char untouched[GUARD];
    EXPECT(has_pattern(in, bytes, seed));
    EXPECT(memcmp(in - GUARD, untouched, GUARD) == 0 && memcmp(in + bytes, untouched, GUARD) == 0);
}

/* A length is used several times running, so that each way is tried on it. */
static void ping_pongs_and_exchanges_arrive_whole(void)
{
    char *room = allocate(LONGEST + 4 * GUARD);
    char *out = allocate(LONGEST);
    unsigned seed = 1;
    for (int round = 0; round < 60; round++) {
        const int bytes = 1 + rand_r(&seed) % (LONGEST >> round % 10);
        char *in = room + GUARD + rand_r(&seed) % GUARD;
        for (int step = 0; step < (bytes < 100000 ? 40 : 8); step++) {
            note("with %d bytes, at step %d", bytes, step);
            const int dice = rand_r(&seed) % 16;
            memset(in - GUARD, 0, bytes + 2 * GUARD);
            fill_pattern(out, bytes, step + rank);
            MPI_Barrier(MPI_COMM_WORLD);
            if (dice == rank) {
                usleep(50);
            }
            if (round / 10 % 2) {
                MPI_Sendrecv(out, bytes, MPI_BYTE, !rank, 0, in, bytes + GUARD, MPI_BYTE, !rank, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            }
            for (int sender = 0; sender < 2 && round / 10 % 2 == 0; sender++) {
                if (sender == rank) {
                    MPI_Send(out, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
                    memset(out, 0, bytes);
                } else {
                    MPI_Recv(in, bytes + GUARD, MPI_BYTE, !rank, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
                }
            }
            expect_message(in, bytes, step + !rank);
        }
    }
}

static void a_lent_message_is_still_buffered(void)
{
    enum {
        BYTES = 50000
    };
    char *out = allocate(BYTES);
    char *in = allocate(BYTES);
    for (int round = 0; round < 300; round++) {
        fill_pattern(out, BYTES, round + rank);
        MPI_Send(out, BYTES, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
        MPI_Recv(in, BYTES, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT(has_pattern(in, BYTES, round + !rank));
    }
}

void run_cases(void)
{
    RUN(ping_pongs_and_exchanges_arrive_whole);
    RUN(a_lent_message_is_still_buffered);
}
