/* A datatype's signature: the basic elements of its packed stream, in order. A pair has two. */
#pragma once

#include "datatype/datatype.h"

/* How many basic elements the first `bytes` of the stream hold, or -1 if they end inside one. */
int64_t weft_elements_in(const weft_datatype *type, size_t bytes);

/* The bytes of the stream's first `elements`, or -1 if it has fewer, or they overflow. */
int64_t weft_bytes_in(const weft_datatype *type, size_t elements);

typedef int weft_visitor(void *context, const weft_datatype *basic, size_t count);

/* Visits each stretch of one basic type in bytes [offset, offset + length) of the stream, until a
 * visit gives an error. The range begins and ends between basic elements. */
int weft_signature_visit(const weft_datatype *type, size_t offset, size_t length,
                         weft_visitor *visit, void *context);
