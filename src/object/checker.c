#include "object/checker.h"

weft_checker_hooks weft_checker;
