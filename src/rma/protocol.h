/* What lines and agents say to each other, as messages on the window's communicator.
 *
 *   origin                                     target
 *   GREETING, once                       ->    starts a server for this origin
 *   COMMAND, perhaps with its data       ->    which does them in order
 *   DATA: a layout, then each piece      ->
 *                                        <-    REPLY: each piece of the result, or a verdict
 *
 * So the matching engine queues the commands, and credit bounds them. */
#pragma once

#include "rma/window.h"

enum {
    WEFT_TAG_GREETING,
    WEFT_TAG_COMMAND,
    WEFT_TAG_DATA,
    WEFT_TAG_REPLY,
    WEFT_TAG_POST, /* these two are epochs.c's */
    WEFT_TAG_COMPLETE,
};

typedef enum {
    WEFT_ACCESS,
    WEFT_SWAP_IF_EQUAL, /* its data is followed by what it expects */
    WEFT_LOCK_SHARED,   /* later commands wait until the lock is granted */
    WEFT_LOCK_EXCLUSIVE,
    WEFT_CONFIRM, /* these two get a verdict, once all earlier commands are done */
    WEFT_UNLOCK,
    WEFT_FAREWELL,
} weft_order;

typedef struct {
    uint8_t order;
    bool fetches;
    uint16_t op;      /* a predefined handle, or 0 if it is not atomic */
    uint16_t element; /* likewise */
    uint16_t brief;   /* 0, or 1 + the bytes that are enclosed in place of `given` and the rest */
    uint64_t base;
    uint64_t bytes;
    uint64_t given;        /* bytes of data */
    uint64_t layout_bytes; /* or 0 if the target is one run, at `base` */
    weft_span span;
} weft_command;

enum {
    WEFT_MOST_ENCLOSED = 1024 - sizeof(weft_command)
};

typedef struct {
    weft_command command;
    char enclosed[WEFT_MOST_ENCLOSED];
} weft_letter;

/* Whether the data is in the letter, and the access is one piece. */
static inline bool weft_command_encloses(const weft_command *command)
{
    return command->given > 0 && command->bytes <= WEFT_MOST_ENCLOSED;
}

/* A word for one run fits a transport's first cache line, once the letter is rid of what can be
 * worked out. Returns its new length. */
static inline size_t weft_letter_shorten(weft_letter *letter, size_t length)
{
    weft_command *command = &letter->command;
    const size_t enclosed = length - sizeof *command;
    if (command->layout_bytes || command->given != enclosed || enclosed > sizeof command->given) {
        return length;
    }
    command->brief = 1 + enclosed;
    memcpy(&command->given, letter->enclosed, enclosed);
    return offsetof(weft_command, given) + enclosed;
}

static inline void weft_letter_restore(weft_letter *letter)
{
    weft_command *command = &letter->command;
    if (command->brief) {
        memcpy(letter->enclosed, &command->given, sizeof command->given);
        command->given = command->brief - 1;
        command->layout_bytes = 0;
        command->span = (weft_span){0, (int64_t)command->bytes};
    }
}

/* The first access that has failed since the last verdict. If none has, the message is empty. */
typedef struct {
    int error_class;
    char text[252];
} weft_verdict;
