/* The blocking collective steps of the calls on a file. Each first waits for the file's accesses.
 */
#pragma once

#include "coll/coll.h"
#include "io/file.h"

int weft_file_drain(weft_file *file);
int weft_file_plan(weft_file *file, weft_plan *plan);
int weft_file_greatest(weft_file *file, int64_t *values, size_t count);

/* Fails on every rank if any has an error (comm/agreement.h). */
int weft_file_agree(weft_file *file, int error);

/* As weft_file_agree, and fails too if the ranks have different values for the parameter `name`. */
int weft_file_agree_on(weft_file *file, int error, const char *name, int64_t value);
