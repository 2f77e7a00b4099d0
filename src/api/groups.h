/* Group arguments. */
#pragma once

#include "object/group.h"

int weft_check_group(const char *name, MPI_Group handle, weft_group **group);

/* Any group with no members becomes MPI_GROUP_EMPTY. */
MPI_Group weft_publish_group(uint32_t handle, weft_group *group);
