/* Lists of whole numbers, as in "0,2-4". */
#pragma once

#include "base/base.h"

typedef struct {
    int first;
    int last;
} number_range;

/* Reads N or N-M, and moves `*text` past it. Returns false if the text begins with neither. */
bool ranges_take(const char **text, number_range *range);

/* The highest number of a list, or -1 if the text is not one. */
int ranges_highest(const char *list);

bool ranges_contain(const char *list, int number);

/* Returns the list of these rising numbers, as a new string. */
char *ranges_format(const int *numbers, int count);
