/* Reads the command line, by the table in flags.h. */
#pragma once

#include "launcher/job.h"

/* Fills a zeroed job from the words after mpirun's name, which end with NULL and which it then
 * points into. Exits after --help, --version or a mistake. The monitors of remote ranks call this
 * on `job->words`, and so it reads and writes no file that those words name. */
void options_parse(job_description *job, char **words);
