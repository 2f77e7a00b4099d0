#include "launcher/program_file.h"

#include "launcher/command.h"
#include "launcher/quit.h"
#include "launcher/text_file.h"

#include <string.h>

#define BLANKS " \t\f\v"

enum {
    MOST_MEBIBYTES = 1
};

/* Adds the word that the text begins with, and returns what follows it. */
static char *take_word(const text_file *file, command_line *words, char *text)
{
    char *word = text;
    size_t length = 0;
    char quote = '\0';
    for (; *text && (quote || !strchr(BLANKS, *text)); text++) {
        if (*text == quote) {
            quote = '\0';
        } else if (!quote && strchr("\"'", *text)) {
            quote = *text;
        } else {
            word[length++] = *text;
        }
    }
    if (quote) {
        text_file_refuse(file, "a %c is not closed. Close it on the same line.", quote);
    }
    command_add(words, "%.*s", (int)length, word);
    return text;
}

/* Returns whether the line goes on in the next. */
static bool take_line(const text_file *file, command_line *words, char *line)
{
    size_t length = strlen(line);
    while (length > 0 && strchr(BLANKS, line[length - 1])) {
        length--;
    }
    const bool goes_on = length > 0 && line[length - 1] == '\\';
    line[length - goes_on] = '\0';
    for (line += strspn(line, BLANKS); *line && *line != '#'; line += strspn(line, BLANKS)) {
        line = take_word(file, words, line);
    }
    return goes_on && *line != '#';
}

static void end_program(command_line *words)
{
    if (words->count > 0 && strcmp(words->words[words->count - 1], ":") != 0) {
        command_add(words, ":");
    }
}

char **program_file_read(const char *path)
{
    text_file file = text_file_read(path, "file of programs", MOST_MEBIBYTES,
                                    "Give the ranks that run one program one line, with -n.");
    command_line words = {0};
    for (char *line; (line = text_file_next_line(&file));) {
        if (!take_line(&file, &words, line)) {
            end_program(&words);
        }
    }
    end_program(&words);
    if (words.count == 0) {
        quit(STATUS_USAGE, "%s names no program. Write one on each line, as in: -n 4 ./solver",
             path);
    }
    return words.words;
}
