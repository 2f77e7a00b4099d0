/* What every Check program shares. The program defines add_tests; unit.c has its main. */
#pragma once

#include <check.h>

void add_tests(TCase *tests);
