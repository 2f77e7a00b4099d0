/* Info arguments. */
#pragma once

#include "object/info.h"

/* weft_check_info makes NULL of MPI_INFO_NULL, and weft_check_info_object refuses it. */
int weft_check_info(const char *name, MPI_Info handle, weft_info **info);
int weft_check_info_object(const char *name, MPI_Info handle, weft_info **info);

int weft_check_info_key(const char *key);
int weft_check_info_value(const char *value);

/* As weft_check_new and weft_publish, for a lasting handle. */
int weft_check_new_info(const char *name, const MPI_Info *place, uint32_t *handle);
MPI_Info weft_publish_info(uint32_t handle, weft_info *info);

/* MPI_INFO_ENV, which is filled in when it is first asked for. */
int weft_environment_info(weft_info **info);
