/* What differs between the protocols that launchers speak: PMIx (pmix.c) and PMI-1 (pmi/client.c).
 * A member does what the function of its name in runtime.h or names.h promises, unless it says
 * otherwise. */
#pragma once

#include "runtime/runtime.h"

typedef struct {
    /* Calls weft_runtime_place, and sets `starts` to a number that the job's ranks share and have
     * not had before. */
    int (*start)(int *starts);
    bool (*connect)(void);
    void (*disconnect)(weft_disconnect_reason reason);
    void (*stop)(void);
    const char *(*job_name)(void);

    int (*publish)(const char *key, const void *value, size_t length);
    int (*commit)(void);
    int (*lookup)(int rank, const char *key, void **value, size_t *length);
    bool (*has_announced)(int rank);

    int (*fence)(void (*wake)(void), weft_runtime_call **call);
    int (*probe)(int rank, const char *key, void (*wake)(void), weft_runtime_call **call);
    bool (*call_is_over)(const void *call);
    int (*call_end)(weft_runtime_call *call, int wait_error, bool *found);
    bool (*tell_awaited)(int rank);

    const int *(*program_number)(void);
    const int *(*universe_size)(void);

    int (*publish_name)(const char *service, const char *port);
    int (*lookup_name)(const char *service, int error_class, char port[MPI_MAX_PORT_NAME]);
    int (*unpublish_name)(const char *service);

    /* Asks the launcher, if it is in reach, to end the job and to exit with `status`. */
    void (*abort)(int code, int status);
} weft_protocol;

extern const weft_protocol weft_pmix;
extern const weft_protocol weft_pmi;

/* Whether this rank has entered PMI-1's first barrier, and some other rank has not. */
bool weft_pmi_awaits_every_start(void);

/* That of the latest start. A program that was started alone has PMIx, with no server. */
extern const weft_protocol *weft_launcher_protocol;

/* Fills in the local ranks of weft_here, which has its rank and size. `neighbours` may be in any
 * order, and need not hold this rank. */
int weft_runtime_place(const int *neighbours, int count);

/* Makes this process a job of one rank. */
int weft_runtime_be_alone(void);
