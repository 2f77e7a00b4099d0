/* The command line. One table of flags gives the parser and --help. */
#pragma once

#include "launcher/job.h"

/* Fills a zeroed job, which then points into `words`; each ":" there becomes NULL. Exits after
 * --help, --version or a mistake. */
void options_parse(job_description *job, int count, char **words);
