/* The memory that is attached to this rank's part of a dynamic window. */
#pragma once

#include "rma/window.h"

int weft_regions_attach(weft_window *window, void *base, int64_t size);
int weft_regions_detach(weft_window *window, const void *base);
void weft_regions_free(weft_window *window);

/* Fails unless every byte of a target is attached. */
int weft_regions_check(const weft_window *window, const weft_buffer *target, weft_span span);
