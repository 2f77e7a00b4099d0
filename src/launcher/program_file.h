/* The file of --app and -configfile: a command line, with a line for each program. No shell sees
 * it. Quotes keep blanks in a word, # begins a comment, and \ at a line's end joins the next. */
#pragma once

/* Returns the words, with a ":" after each line that has any, and then NULL. Quits if the file
 * cannot be read, or has no word. */
char **program_file_read(const char *path);
