/* What every multi-rank test program shares. The program defines run_cases; ranks.c has its main.
 */
#pragma once

#include "support/random.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/* In MPI_COMM_WORLD. */
extern int rank;
extern int size;

void run_cases(void);

/* MPI_THREAD_SINGLE, unless the program defines it. Only the main thread may allocate or note. */
extern int thread_level;

/* Runs a case on every rank, unless the command line names other cases. */
#define RUN(function) run_case(#function, function)
void run_case(const char *name, void (*function)(void));

/* Ends the job with a message if the condition is false. */
#define EXPECT(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, "%s", #condition))
#define EXPECT_EQUAL(actual, expected) \
    expect_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)

/* The call must fail with this class, and a message that names the rank, the call and `words`. */
#define EXPECT_ERROR(call, error_class, words) \
    expect_failure(call, #call, error_class, words, __FILE__, __LINE__)

_Noreturn void fail_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void expect_equal(long long actual, long long expected, const char *text, const char *file,
                  int line);
void expect_failure(int error, const char *call, int error_class, const char *words,
                    const char *file, int line);

/* What the next failure should mention, such as the round of a property test. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Uninitialised memory that lasts until the case ends or calls release_memory. */
void *allocate(size_t bytes);
void release_memory(void);

/* Bytes that depend on the seed and on their position. */
void fill_pattern(void *data, size_t bytes, uint64_t seed);
bool has_pattern(const void *data, size_t bytes, uint64_t seed);

int count_of(const MPI_Status *status, MPI_Datatype type);
int class_of(int error);
