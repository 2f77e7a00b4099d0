/* The names that a program gives its objects. */
#pragma once

/* Replaces a name, which may be NULL, with a copy of `text` that the object frees. */
int weft_name_set(char **name, const char *text);

/* Fills in the results of a get_name call. NULL is the empty name. */
void weft_name_get(const char *name, char *text, int *length);
