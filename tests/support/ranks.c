#include "support/ranks.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int rank;
int size;
__attribute__((weak)) int thread_level = MPI_THREAD_SINGLE;

static char **chosen_cases;
static int cases_run;
static const char *current_case = "";
static _Thread_local char current_note[256];
static void **allocations;
static size_t allocation_count;

void fail_at(const char *file, int line, const char *format, ...)
{
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    fprintf(stderr, "%s:%d: %s failed on rank %d of %d: %s %s\n", file, line, current_case, rank,
            size, text, current_note);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}

void expect_equal(long long actual, long long expected, const char *text, const char *file,
                  int line)
{
    if (actual != expected) {
        fail_at(file, line, "%s is %lld, not %lld", text, actual, expected);
    }
}

void expect_failure(int error, const char *call, int error_class, const char *words,
                    const char *file, int line)
{
    char message[MPI_MAX_ERROR_STRING];
    char name[64];
    char who[32];
    int length;
    MPI_Error_string(error, message, &length);
    snprintf(name, sizeof name, ": %.*s: ", (int)strcspn(call, "("), call);
    snprintf(who, sizeof who, "weft: rank %d on ", rank);
    if (class_of(error) != error_class || !strstr(message, name) || !strstr(message, who) ||
        !strstr(message, words) || length != (int)strlen(message)) {
        fail_at(file, line, "class %d: %s", class_of(error), message);
    }
}

void note(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(current_note, sizeof current_note, format, values);
    va_end(values);
}

void *allocate(size_t bytes)
{
    allocations = reallocarray(allocations, allocation_count + 1, sizeof *allocations);
    void *memory = malloc(bytes > 0 ? bytes : 1);
    EXPECT(allocations && memory);
    return allocations[allocation_count++] = memory;
}

void release_memory(void)
{
    while (allocation_count > 0) {
        free(allocations[--allocation_count]);
    }
}

static unsigned char pattern_at(size_t position, uint64_t seed)
{
    return (unsigned char)((position + seed * 7919) * 0x9e3779b97f4a7c15U >> 56);
}

void fill_pattern(void *data, size_t bytes, uint64_t seed)
{
    for (size_t i = 0; i < bytes; i++) {
        ((unsigned char *)data)[i] = pattern_at(i, seed);
    }
}

bool has_pattern(const void *data, size_t bytes, uint64_t seed)
{
    bool same = true;
    for (size_t i = 0; i < bytes; i++) {
        same &= ((const unsigned char *)data)[i] == pattern_at(i, seed);
    }
    return same;
}

int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

int class_of(int error)
{
    int error_class;
    MPI_Error_class(error, &error_class);
    return error_class;
}

void run_case(const char *name, void (*function)(void))
{
    bool chosen = !chosen_cases[0];
    for (char **word = chosen_cases; *word; word++) {
        chosen |= strcmp(*word, name) == 0;
    }
    if (chosen) {
        current_case = name;
        current_note[0] = '\0';
        function();
        release_memory();
        MPI_Barrier(MPI_COMM_WORLD);
        cases_run++;
    }
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, thread_level, &provided);
    EXPECT(provided >= thread_level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    chosen_cases = argv + 1;
    run_cases();
    EXPECT(cases_run > 0 && cases_run >= argc - 1);
    free(allocations);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
