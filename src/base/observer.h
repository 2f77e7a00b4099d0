/* What the library tells a tool. While nobody observes, each place that could tell tests one word.
 *
 * Reports are made with the lock held, so one at a time. Their facts are laid out as a tool reads
 * them, and api/tool/events.c describes each field. */
#pragma once

#include "base/base.h"

typedef enum {
    WEFT_MESSAGE_SENT, /* The events of messages have weft_message_facts. */
    WEFT_MESSAGE_ARRIVED,
    WEFT_MESSAGE_UNEXPECTED,
    WEFT_MESSAGE_RELEASED,
    WEFT_ALGORITHM_CHOSEN, /* It has weft_choice_facts. */
    WEFT_EVENT_KINDS,
} weft_event_kind;

typedef struct {
    int communicator;
    int peer;
    int tag;
    int networked;
    MPI_Count bytes;
} weft_message_facts;

typedef struct {
    int communicator;
    int algorithm;
    int ranks;
} weft_choice_facts;

typedef void weft_observer(weft_event_kind kind, const void *facts);

/* Any thread may call this at any time. NULL ends the reports. */
void weft_observe(weft_observer *observer);

/* Tracing and src/check share those places, which are then reached with or without a tool. */
void weft_observe_always(void);

/* Whether a report is worth making. */
extern size_t weft_observed;

/* How many callbacks a tool may have registered for reports. Read it with weft_peek. */
extern size_t weft_tool_callbacks;

void weft_report(weft_event_kind kind, const void *facts);

/* A tool's thread reads and writes a few of the library's words without its lock. Nothing is
 * ordered by them, and an aligned word is never seen in halves, so the library itself uses plain
 * loads and stores: atomic ones would keep the compiler from optimising a short message's path. */
size_t weft_peek(const size_t *word);
void weft_poke(size_t *word, size_t value);
