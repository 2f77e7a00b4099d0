/* The file that this code was loaded from: the shared library, or a program that holds the static
 * one. */
#pragma once

/* Its path, or "". */
const char *weft_own_file(void);

/* Has dlclose leave it in memory, because something will call into it later. */
void weft_own_file_stay_loaded(void);
