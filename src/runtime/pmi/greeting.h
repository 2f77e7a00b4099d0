/* Reaching the PMI-1 server that has been offered (runtime/pmi/offer.h). */
#pragma once

#include "runtime/pmi/message.h"

/* Opens the stream, agrees on the version, and learns this process's rank and the job's size. */
int weft_pmi_greet(weft_pmi_stream *stream, int *rank, int *size);

/* The error for a rank whose connection an earlier program has used. */
int weft_pmi_fail_used(void);
