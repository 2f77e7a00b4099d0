#include "common_blocks.h"

/* A common block that has a value here is one that the linker takes from here. Without one, each
 * shared library that names it would get its own, and those that are loaded later would differ. */
int weft_bottom_ = -1;
int weft_in_place_ = -1;
int weft_buffer_automatic_ = -1;
int weft_unweighted_ = -1;
int weft_weights_empty_ = -1;
int weft_errcodes_ignore_ = -1;
char weft_argv_null_ = ' ';
char weft_argvs_null_ = ' ';
