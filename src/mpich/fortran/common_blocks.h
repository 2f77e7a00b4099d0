/* The addresses of the special arguments in MPICH's mpif.h and its module mpi.
 *
 * Each block has just the size that it has there, since a program may hold a copy of it, and the
 * loader compares the sizes. */
#pragma once

#include "mpi.h"

typedef struct {
    int bottom;
    int in_place;
    MPI_Status status_ignore;
} mpich_first_block;

typedef struct {
    MPI_Status statuses_ignore;
    int errcodes_ignore;
} mpich_second_block;

typedef struct {
    char argvs_null;
    char argv_null;
} mpich_character_block;

#pragma GCC visibility push(default)
extern mpich_first_block mpipriv1_;
extern mpich_second_block mpipriv2_;
extern mpich_character_block mpiprivc_;
extern int mpifcmb5_, mpifcmb9_, mpifcmba_;
#pragma GCC visibility pop

#define WEFT_BOTTOM (&mpipriv1_.bottom)
#define WEFT_IN_PLACE (&mpipriv1_.in_place)
#define WEFT_BUFFER_AUTOMATIC (&mpifcmba_)
#define WEFT_STATUS_IGNORE (&mpipriv1_.status_ignore)
#define WEFT_STATUSES_IGNORE (&mpipriv2_.statuses_ignore)
#define WEFT_UNWEIGHTED (&mpifcmb5_)
#define WEFT_WEIGHTS_EMPTY (&mpifcmb9_)
#define WEFT_ERRCODES_IGNORE (&mpipriv2_.errcodes_ignore)
#define WEFT_ARGV_NULL (&mpiprivc_.argv_null)
#define WEFT_ARGVS_NULL (&mpiprivc_.argvs_null)
