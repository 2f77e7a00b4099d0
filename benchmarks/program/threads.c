/* Message rates at MPI_THREAD_MULTIPLE, between two ranks. Each of a row's `size` threads on rank 0
 * streams words to the same thread on rank 1. A rank's threads share its core. Times are for one
 * message.
 */
#include "rows.h"
#include "support.h"

#include <pthread.h>
#include <stdint.h>

enum {
    MOST_THREADS = 4,
    MESSAGES = 40000, /* in a step, which is then long beside the starting of its threads */
    BYTES = MESSAGES * sizeof(uint64_t),
};

typedef struct {
    const row_state *state;
    int tag;
    pthread_t thread;
} stream;

static void prepare_words(row_state *state)
{
    state->input = new_buffer(BYTES);
    state->output = new_buffer(BYTES);
    fill_pattern(state->input, BYTES, state->rank);
}

static void *stream_words(void *argument)
{
    const stream *own = argument;
    const row_state *state = own->state;
    const uint64_t *input = state->input;
    uint64_t *output = state->output;
    const int each = MESSAGES / state->size;
    for (int index = own->tag * each; index < (own->tag + 1) * each; index++) {
        if (state->rank == 0) {
            MPI_Send(&input[index], 1, MPI_UINT64_T, 1, own->tag, MPI_COMM_WORLD);
        } else {
            MPI_Recv(&output[index], 1, MPI_UINT64_T, 0, own->tag, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        }
    }
    return NULL;
}

static void streams_step(row_state *state)
{
    stream each[MOST_THREADS];
    for (int tag = 0; tag < state->size; tag++) {
        each[tag] = (stream){.state = state, .tag = tag};
        if (pthread_create(&each[tag].thread, NULL, stream_words, &each[tag]) != 0) {
            fail("cannot start a thread");
        }
    }
    for (int tag = 0; tag < state->size; tag++) {
        pthread_join(each[tag].thread, NULL);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static bool words_arrived(row_state *state)
{
    return state->rank == 0 || holds_pattern(state->output, BYTES, 0);
}

static const row_kernel streams = {prepare_words, streams_step, words_arrived, MESSAGES};

const benchmark_row thread_rows[] = {
    {"8 B sends from 1 thread", &streams, .size = 1},
    {"8 B sends from 4 threads", &streams, .size = MOST_THREADS},
    {"ping-pong 8 B at MPI_THREAD_MULTIPLE", &untouched, .size = 8},
    {0},
};
