/* A slot, from when it is written until its flag is used again. */
#pragma once

#include "coll/simulator/player.h"

typedef struct {
    size_t longest; /* part */
    size_t table;   /* of the bounds of the parts, which comes first if they are unequal */
    size_t bytes;
} layout;

typedef struct {
    size_t offset;
    int first_in_line; /* the part whose `lines` stand for this one's too */
    lines lines;
    bool taken;
} written_part;

typedef struct {
    const part_list *list;
    bool once;
    layout layout;
    char *data;
    uint64_t *news;
    lines flag;
    moment published;
    moment released; /* by the last of its readers so far */
    int unread;
    bool in_the_way;     /* of its writer */
    written_part *parts; /* until all have been read */
} slot;

/* Frees what only its readers need. */
void empty_slot(slot *s);

/* The writer's slot of a phase, or NULL. */
slot *find_slot(int writer, const weft_phase *phase);
