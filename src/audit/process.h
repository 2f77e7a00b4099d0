/* What the auditor needs of the process and of Linux, since it has no libc. */
#pragma once

#include "audit/text.h"

#include <stdint.h>
#include <sys/syscall.h>

extern char **process_arguments;
extern char **process_variables;

/* The value that a variable had when the process started, or "". */
const char *process_variable(const char *name);

/* As getauxval. */
uintptr_t process_auxiliary(uintptr_t type);

/* Returns the negative of an errno on failure. */
long system_call(long number, uintptr_t first, uintptr_t second, uintptr_t third);

bool file_exists(const char *path);

const char *process_name(void);

/* Prints "weft: " and the parts, which end with NULL, as a line on stderr. */
void process_say(const char *const *parts);
