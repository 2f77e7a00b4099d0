/* What the files that use PMIx share, besides weft_pmix (runtime/protocol.h). */
#pragma once

#include "base/base.h"

/* Returns whether a PMIx server has started this process and is in reach. */
bool weft_pmix_connect(void);

int weft_pmix_publish_name(const char *service, const char *port);
int weft_pmix_lookup_name(const char *service, int error_class, char port[MPI_MAX_PORT_NAME]);
int weft_pmix_unpublish_name(const char *service);
