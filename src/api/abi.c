/* What the ABI leaves to the library. Weft's Fortran types are fixed when it is built. */
#include "api/checks.h"
#include "api/work.h"

#include <string.h>

static int describe_integers(weft_info *info)
{
    WEFT_TRY(weft_info_set_number(info, "mpi_aint_size", sizeof(MPI_Aint)));
    WEFT_TRY(weft_info_set_number(info, "mpi_count_size", sizeof(MPI_Count)));
    return weft_info_set_number(info, "mpi_offset_size", sizeof(MPI_Offset));
}

int weft_api_abi_get_info(weft_info **info)
{
    WEFT_TRY(weft_info_new(info));
    return weft_info_deliver(info, describe_integers(*info));
}

typedef struct {
    const char *key;
    MPI_Datatype type;
} type_fact;

static const type_fact sized_types[] = {
    {"mpi_logical_size", MPI_LOGICAL},
    {"mpi_integer_size", MPI_INTEGER},
    {"mpi_real_size", MPI_REAL},
    {"mpi_double_precision_size", MPI_DOUBLE_PRECISION},
};

static const type_fact optional_types[] = {
    {"mpi_logical1_supported", MPI_LOGICAL1},
    {"mpi_logical2_supported", MPI_LOGICAL2},
    {"mpi_logical4_supported", MPI_LOGICAL4},
    {"mpi_logical8_supported", MPI_LOGICAL8},
    {"mpi_logical16_supported", MPI_LOGICAL16},
    {"mpi_integer1_supported", MPI_INTEGER1},
    {"mpi_integer2_supported", MPI_INTEGER2},
    {"mpi_integer4_supported", MPI_INTEGER4},
    {"mpi_integer8_supported", MPI_INTEGER8},
    {"mpi_integer16_supported", MPI_INTEGER16},
    {"mpi_real2_supported", MPI_REAL2},
    {"mpi_real4_supported", MPI_REAL4},
    {"mpi_real8_supported", MPI_REAL8},
    {"mpi_real16_supported", MPI_REAL16},
    {"mpi_complex4_supported", MPI_COMPLEX4},
    {"mpi_complex8_supported", MPI_COMPLEX8},
    {"mpi_complex16_supported", MPI_COMPLEX16},
    {"mpi_complex32_supported", MPI_COMPLEX32},
    {"mpi_double_complex_supported", MPI_DOUBLE_COMPLEX},
};

static int describe_fortran(weft_info *info)
{
    weft_lasting_lock();
    weft_datatypes_start();
    weft_lasting_unlock();
    for (size_t i = 0; i < weft_length_of(sized_types); i++) {
        const size_t size = weft_datatype_predefined(sized_types[i].type)->size;
        WEFT_TRY(weft_info_set_number(info, sized_types[i].key, size));
    }
    for (size_t i = 0; i < weft_length_of(optional_types); i++) {
        const bool supported = weft_datatype_predefined(optional_types[i].type) != NULL;
        WEFT_TRY(weft_info_set(info, optional_types[i].key, supported ? "true" : "false"));
    }
    return MPI_SUCCESS;
}

int weft_api_abi_get_fortran_info(weft_info **info)
{
    WEFT_TRY(weft_info_new(info));
    return weft_info_deliver(info, describe_fortran(*info));
}

int weft_api_abi_set_fortran_info(void)
{
    return weft_fail(MPI_ERR_ABI, "Fortran's types are set already. Compile for those that "
                                  "MPI_Abi_get_fortran_info describes.");
}

static int check_logical_size(int size)
{
    return WEFT_REQUIRE(size > 0 && size <= 16 && !(size & (size - 1)),
                        weft_fail(MPI_ERR_ARG, "logical_size is %d. Pass 1, 2, 4, 8 or 16.", size));
}

int weft_api_abi_get_fortran_booleans(int size, void *logical_true, void *logical_false,
                                      int *is_set)
{
    WEFT_TRY(check_logical_size(size));
    memset(logical_false, 0, size);
    memset(logical_true, 0, size);
    ((char *)logical_true)[__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0 : size - 1] = 1;
    *is_set = true;
    return MPI_SUCCESS;
}

int weft_api_abi_set_fortran_booleans(int size)
{
    WEFT_TRY(check_logical_size(size));
    return weft_fail(MPI_ERR_ABI, "Fortran's .TRUE. and .FALSE. are set already, to 1 and 0. "
                                  "Compile with those values.");
}
