#include "core/checker.h"

weft_checker_hooks weft_checker;
