/* How a file's ranks come to one outcome. */
#pragma once

#include "coll/coll.h"
#include "io/file.h"

/* Finding out whether any rank has an error takes two plans: they vote, and then one explains. */
typedef struct {
    int error;       /* this rank's */
    int64_t culprit; /* the highest rank that has one, or -1 */
    struct {
        int error_class;
        char message[MPI_MAX_ERROR_STRING];
    } reason;
} weft_agreement;

void weft_agreement_vote(weft_plan *plan, weft_agreement *agreement, int error);
void weft_agreement_explain(weft_plan *plan, weft_agreement *agreement);

/* This rank's own error, or else the culprit's. */
int weft_agreement_error(const weft_agreement *agreement);

/* The rest block, and first wait for the file's collective accesses. */

int weft_file_drain(weft_file *file);
int weft_file_plan(weft_file *file, weft_plan *plan);
int weft_file_greatest(weft_file *file, int64_t *values, size_t count);

/* Fails on every rank if any has an error. */
int weft_file_agree(weft_file *file, int error);

/* The same, and if the ranks have different values for the parameter `name`. */
int weft_file_agree_on(weft_file *file, int error, const char *name, int64_t value);
