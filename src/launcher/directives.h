/* The values of the flags that direct input, output and reports. Each function quits with the
 * remedy if the text is not one. */
#pragma once

#include "launcher/job.h"

void parse_stdin(job_description *job, const char *name, const char *text);
void parse_output(job_description *job, const char *text);
void parse_output_folder(job_description *job, const char *text);
void parse_display(job_description *job, const char *text);
void parse_runtime_options(job_description *job, const char *text);

/* Works out what the flags for output mean together, once all have been read. */
void settle_output(job_description *job);
