/* Two-phase I/O, in which the ranks give their data to a few of them, the *aggregators*.
 *
 * The file is cut into aligned windows of one size, which are dealt out in turn to the aggregators.
 * What a rank has in one window is a *piece*, or several if one list of entries cannot describe it.
 * A *round* covers many windows of each aggregator, from the first that any rank still needs:
 *
 * 1. Each rank announces its pieces to the aggregators that they are for, and to no other.
 * 2. The ranks add up the announcements that they have sent and received, until none is missing.
 * 3. Each rank is the *client* of those aggregators (client.c), while each aggregator goes through
 *    the windows that have pieces (aggregator.c). No rank waits for one that it has no piece with.
 *
 * Clients and aggregators both take pieces in the order of their positions, so the first piece that
 * has not been moved always can be. Each takes only as many at a time as its buffers hold, so those
 * are bounded by the window's size, whatever the views, and however they overlap. */
#pragma once

#include "base/error.h"
#include "io/access.h"
#include "io/strided.h"

typedef struct weft_two_phase weft_two_phase;

/* Makes the file's `two_phase`, unless it has one. The buffers come when they are needed. */
int weft_two_phase_prepare(weft_file *file);

/* The position that this rank's access can go up to in one round, or WEFT_NO_END. */
int64_t weft_two_phase_reach(const weft_access *access);

/* Begins a round that ends at a window's edge `limit`. Only a rank that `takes_part` has pieces,
 * but any may be an aggregator. Errors in a round go to the access. */
void weft_two_phase_announce(weft_access *access, bool takes_part, int64_t limit);

/* What the ranks add up. */
enum {
    WEFT_TALLY_MISSING,     /* announcements that have been sent, less those received */
    WEFT_TALLY_FAILED,      /* ranks that have an error */
    WEFT_TALLY_INTERLEAVED, /* aggregators that have pieces which gain from being joined */
    WEFT_TALLIES
};

/* Takes the announcements that have come, and gives this rank's terms of the sums. */
void weft_two_phase_tally(weft_two_phase *state, int64_t terms[WEFT_TALLIES]);

/* Once none is missing, starts to move the round's pieces, as parts of the access's request. */
void weft_two_phase_move(weft_two_phase *state);

/* Accepts NULL. */
void weft_two_phase_free(weft_two_phase *state);

/* For two_phase.c, client.c and aggregator.c alone. */

enum {
    WEFT_MOST_STAGED = 32 * 1024 * 1024, /* converted bytes that a client has under way */
};

/* The tags on a file's private communicator. A side that has failed sends empty messages. */
enum {
    WEFT_TAG_ENTRIES,
    WEFT_TAG_WRITTEN,
    WEFT_TAG_READ,
};

/* An announcement is an array of these. */
typedef struct {
    int64_t start; /* the position of its window */
    size_t offset; /* in its client's view */
    weft_cut cut;
    int32_t client;
    int32_t aggregator;
    bool follows;  /* its client has an earlier piece in the window */
    bool is_small; /* its client's whole access is shorter than the file's grain */
    bool in_place; /* its client is its aggregator, and needs no message to reach the data */
    uint8_t shift; /* of its entries (strided.h) */
} weft_file_piece;

typedef struct {
    weft_file_piece *all;
    size_t count;
    size_t capacity;
} weft_file_pieces;

/* A client's or an aggregator's work in a round. It moves pieces [first, end), a *batch*, at once.
 */
typedef struct {
    weft_file_pieces pieces;
    size_t first;
    size_t end;
    weft_strided *entries; /* of the batch */
    weft_request *request; /* the parent of its transfers */
    weft_task task;
} weft_io_role;

struct weft_two_phase {
    weft_access *access;
    size_t window_size;
    size_t entry_room; /* of each role */
    int64_t missing;   /* this rank's term */

    weft_io_role client;
    size_t batch_bytes; /* of the client */

    /* The buffers are made when a rank first has pieces to serve. */
    weft_io_role aggregator;
    size_t stretch_end; /* The pieces before this one are read or written in one go, */
    size_t low;         /* between these bytes of the window. */
    size_t high;
    int shift; /* of its marks */
    char *window;
    uint64_t *marks; /* all clear between stretches */
    char *packed;    /* the batch's data */
};

void weft_client_resume(weft_task *task);
void weft_aggregator_resume(weft_task *task);

/* Lists the entries of one of this rank's own pieces. */
void weft_file_piece_describe(const weft_two_phase *state, const weft_file_piece *piece,
                              weft_strided *entries);

/* Starts a send or a receive as a part of the role's request. */
void weft_io_role_transfer(weft_io_role *role, weft_request_kind kind, weft_buffer buffer, int rank,
                           int tag);

/* Moves an error of the role's transfers to the access, so that the ranks can go on to agree. */
static inline void weft_io_role_report(weft_io_role *role, weft_access *access)
{
    weft_keep_first(&access->error, role->request->error);
    role->request->error = MPI_SUCCESS;
}
