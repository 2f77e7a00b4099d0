/* Gives the loader Weft's libraries in place of others that have the same ABI. */
#pragma once

#include "audit/object.h"

/* The file to load for a name that `asker` wants. It is `name` itself, unless Weft replaces that.
 */
const char *replace_library(const char *name, const struct link_map *asker);
