#include "transport/liveness/farewell.h"

static size_t answers_due; /* over all connections */

void weft_farewell_tell(weft_connection *connection, weft_signal signal)
{
    if (signal & WEFT_SIGNAL_QUESTION) {
        connection->answers_due++;
        answers_due++;
        connection->wrote = !(signal & WEFT_SIGNAL_FAREWELL);
    } else if (signal & WEFT_SIGNAL_FAREWELL) {
        connection->wrote = false;
        connection->heard = false;
    }
}

static void stop_awaiting(weft_connection *connection, size_t answers)
{
    answers = weft_min(answers, connection->answers_due);
    connection->answers_due -= answers;
    answers_due -= answers;
}

weft_signal weft_farewell_hear(weft_connection *connection, weft_signal signal)
{
    if (signal & WEFT_SIGNAL_ANSWER) {
        stop_awaiting(connection, 1);
    } else if (signal & WEFT_SIGNAL_FAREWELL) {
        /* A peer that asks for no answer has ceased to poll, so it will give none either. */
        stop_awaiting(connection, signal & WEFT_SIGNAL_QUESTION ? 0 : SIZE_MAX);
        connection->finished = true;
        connection->wrote = false;
    }
    if (signal != WEFT_SIGNAL_ANSWER) {
        connection->heard = !(signal & WEFT_SIGNAL_FAREWELL);
    }
    return signal & WEFT_SIGNAL_QUESTION ? WEFT_SIGNAL_ANSWER | (signal & WEFT_SIGNAL_FAREWELL)
                                         : WEFT_SIGNAL_NONE;
}

/* A peer that has said farewell too may end before its answer has come. */
bool weft_farewell_break(weft_connection *connection)
{
    const bool failure = connection->wrote || (connection->heard && connection->answers_due == 0);
    connection->heard = false;
    stop_awaiting(connection, SIZE_MAX);
    return failure;
}

bool weft_farewell_is_answered(void)
{
    return answers_due == 0;
}
