/* The large layouts that one context holds, since they do not fit in a kernel's parameter. */
#pragma once

#include "cuda/driver.h"
#include "datatype/datatype.h"

/* Beyond either bound the least recently used go, though the newest stays whatever its size. */
#define WEFT_MOST_UPLOADS 256
#define WEFT_MOST_UPLOADED_BYTES ((size_t)64 << 20)

typedef struct {
    uint64_t serial; /* of the type, since another may come to have its address */
    CUdeviceptr address;
    size_t bytes;
    size_t grain;
} weft_upload;

typedef struct {
    size_t count;
    size_t bytes;
    weft_upload newest_first[WEFT_MOST_UPLOADS];
} weft_uploads;

/* A number whose lowest set bit divides every size and distance in the layout. */
size_t weft_layout_grain(const weft_layout *layout);

/* Finds or makes the device's copy of a type's layout, which any stream may then use. Making one
 * waits for `stream`, and dropping another to make room waits for the device. */
int weft_uploads_find(weft_uploads *uploads, CUstream stream, const weft_datatype *type,
                      weft_upload *found);

void weft_uploads_free(weft_uploads *uploads);
