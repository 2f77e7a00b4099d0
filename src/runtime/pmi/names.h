/* Published names, as a PMI-1 server keeps them. These are members of weft_pmi. */
#pragma once

#include "base/base.h"

int weft_pmi_publish_name(const char *service, const char *port);
int weft_pmi_lookup_name(const char *service, int error_class, char port[MPI_MAX_PORT_NAME]);
int weft_pmi_unpublish_name(const char *service);
