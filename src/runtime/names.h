/* The launcher's register of services and their ports. */
#pragma once

#include "base/base.h"

int weft_name_publish(const char *service, const char *port);
int weft_name_lookup(const char *service, char port[MPI_MAX_PORT_NAME]);
int weft_name_unpublish(const char *service, const char *port);

/* The errors that both protocols give. */
int weft_name_fail_unknown(const char *service, int error_class);
int weft_name_fail_taken(const char *service);
