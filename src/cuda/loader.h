/* Noticing that the application has loaded the CUDA driver, which it may do at any time. */
#pragma once

#include "base/base.h"

#include <link.h>

/* The last library that was loaded, if it is certain to stay and the driver is not before it. */
extern const struct link_map *weft_last_library;

/* False only if no address can be a device's. As a rule this is two loads. */
static inline bool weft_driver_may_be_loaded(void)
{
    /* Relaxed: a thread that has device memory to pass has seen the driver's loading. */
    return !weft_last_library || __atomic_load_n(&weft_last_library->l_next, __ATOMIC_RELAXED);
}

/* The driver's handle, or NULL if the application has not loaded it. The background thread knows
 * only what the program's calls have found: to look, it would wait for the loader's lock, whose
 * holder may be running a constructor that calls MPI. */
void *weft_driver_library(void);

/* Whether this process is likely to use a GPU. Makes no driver call. */
bool weft_gpu_expected(void);

/* MPI's start-up goes between weft_loader_starting and weft_loader_started, and what it loads is
 * then known not to be the application's. */
void weft_loader_starting(void);
void weft_loader_started(void);
void weft_loader_stop(void);
