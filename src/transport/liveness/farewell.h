/* Lets a process end before its peers on the network, whose connections to it then break. They may
 * be of its own job or of another.
 *
 * A connection is *in use* from a packet or a greeting in either direction, until one side has said
 * farewell and the other has answered. Such *signals* follow the packets before them, so by then
 * each side has all that the other sent. Only the break of a connection in use is a failure. */
#pragma once

#include "base/base.h"

/* A signal has some of these bits, and a packet has none. A question alone is a greeting. */
typedef enum {
    WEFT_SIGNAL_NONE = 0,
    WEFT_SIGNAL_QUESTION = 1, /* It is to be answered. */
    WEFT_SIGNAL_ANSWER = 2,
    WEFT_SIGNAL_FAREWELL = 4,
    WEFT_SIGNAL_FOR_GOOD = 8, /* with a farewell: its sender will open no session again */
} weft_signal;

/* All zeros is a connection that has never been used. */
typedef struct {
    uint16_t answers_due;
    bool wrote;    /* a packet has gone to the peer since the last farewell or its answer did */
    bool heard;    /* a packet has come from the peer since the last farewell or its answer did */
    bool finished; /* the peer has said farewell */
    bool gone;     /* the peer is of another job and has ended, so nothing is sent to it */
} weft_connection;

static inline bool weft_connection_in_use(const weft_connection *connection)
{
    return connection->wrote || connection->heard;
}

/* Each records a signal that is about to be sent, or has come. The caller sends the answer, if one
 * is returned. */
void weft_farewell_tell(weft_connection *connection, weft_signal signal);
weft_signal weft_farewell_hear(weft_connection *connection, weft_signal signal);

/* Takes the break of a connection, and returns whether that is a failure. */
bool weft_farewell_break(weft_connection *connection);

/* Whether every question has been answered, or never will be. */
bool weft_farewell_is_answered(void);
