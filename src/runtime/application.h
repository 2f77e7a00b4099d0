/* A program that is to be spawned, in PMIx's terms. */
#pragma once

#include "runtime/spawn.h"

#include <pmix.h>

/* Fills in a zeroed description, which the caller destructs even after an error. */
int weft_application_describe(const weft_program *program, const char *variable, pmix_app_t *app);
