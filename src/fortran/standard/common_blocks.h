/* The addresses of the special arguments in Weft's own mpif.h and modules. Each is a common block
 * that all three bindings share. */
#pragma once

#include "api/fortran/ignored_statuses.h"

WEFT_BLOCK extern int weft_bottom_, weft_in_place_, weft_buffer_automatic_, weft_unweighted_,
    weft_weights_empty_, weft_errcodes_ignore_;
WEFT_BLOCK extern char weft_argv_null_, weft_argvs_null_;

#define WEFT_BOTTOM (&weft_bottom_)
#define WEFT_IN_PLACE (&weft_in_place_)
#define WEFT_BUFFER_AUTOMATIC (&weft_buffer_automatic_)
#define WEFT_STATUS_IGNORE (&weft_status_ignore_)
#define WEFT_STATUSES_IGNORE (&weft_statuses_ignore_)
#define WEFT_UNWEIGHTED (&weft_unweighted_)
#define WEFT_WEIGHTS_EMPTY (&weft_weights_empty_)
#define WEFT_ERRCODES_IGNORE (&weft_errcodes_ignore_)
#define WEFT_ARGV_NULL (&weft_argv_null_)
#define WEFT_ARGVS_NULL (&weft_argvs_null_)
