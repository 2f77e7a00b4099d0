/* The tags of the library's own messages.
 *
 * A program's tags are 0 or more, and MPI_ANY_TAG matches only those. The library's lie below
 * MPI_ANY_TAG, in ranges of one length, so they share a communicator with the program's unseen. */
#pragma once

#include "base/base.h"

typedef enum {
    /* Numbered as the collectives of a communicator are, so that several can be under way. */
    WEFT_TAGS_COLLECTIVE,

    /* A persistent collective keeps its tag while the others' come round again. */
    WEFT_TAGS_PERSISTENT,

    /* The steps that a collective on an intercommunicator takes within its own group. They are
     * sent on its `local` communicator, which has collectives of its own. */
    WEFT_TAGS_OWN_GROUP,
    WEFT_TAGS_OWN_GROUP_PERSISTENT,

    /* The handshake of a partitioned send and receive: two for each of the program's tags. */
    WEFT_TAGS_PARTITIONED,

    /* Control messages, for which no receive is posted. They are numbered by their topics. */
    WEFT_TAGS_CONTROL,

    WEFT_TAG_RANGES
} weft_tag_range;

enum {
    WEFT_TAGS_IN_RANGE = 1 << 28
};

_Static_assert(MPI_ANY_TAG - (int64_t)WEFT_TAG_RANGES * WEFT_TAGS_IN_RANGE >= INT32_MIN,
               "every internal tag must fit an int");

/* Numbers wrap round within their range. */
static inline int weft_internal_tag(weft_tag_range range, uint32_t number)
{
    return MPI_ANY_TAG - 1 - (int)range * WEFT_TAGS_IN_RANGE - (int)(number % WEFT_TAGS_IN_RANGE);
}

static inline bool weft_is_internal_tag(int tag)
{
    return tag < MPI_ANY_TAG;
}

/* The tag with the same number as a collective's, for its persistent form. */
static inline int weft_persistent_tag(int tag)
{
    return tag - (WEFT_TAGS_PERSISTENT - WEFT_TAGS_COLLECTIVE) * WEFT_TAGS_IN_RANGE;
}

/* The tag with the same number as a collective's, persistent or not, within its own group. */
static inline int weft_own_group_tag(int tag)
{
    return tag - (WEFT_TAGS_OWN_GROUP - WEFT_TAGS_COLLECTIVE) * WEFT_TAGS_IN_RANGE;
}
