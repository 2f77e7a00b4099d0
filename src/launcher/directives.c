#include "launcher/directives.h"

#include "launcher/quit.h"
#include "launcher/ranges.h"
#include "launcher/report/pattern.h"
#include "launcher/values.h"

#include <stdlib.h>
#include <string.h>

void parse_stdin(job_description *job, const char *name, const char *text)
{
    if (is_among(text, "all none")) {
        job->readers = is_among(text, "all") ? "all" : "none";
    } else if (ranges_highest(text) >= 0) {
        job->readers = ranges_highest(text) > 0 ? text : NULL;
    } else {
        quit(STATUS_USAGE, "%s is \"%s\". Give it all, none, or ranks such as 1 or 2-4,6.", name,
             text);
    }
}

/* Open MPI's names have the job's number, which is 1, before the rank. */
static void name_files(job_output *output, const char *name, bool is_folder)
{
    if (!name || !*name) {
        quit(STATUS_USAGE, "the files for the ranks' output have no name. Write --output-filename "
                           "FOLDER or --output file=NAME.");
    }
    char *literal = pattern_quote(name);
    output->files[0] = format_text(is_folder ? "%s/1/rank.%%R/stdout" : "%s.1.%%R.out", literal);
    output->files[1] = format_text(is_folder ? "%s/1/rank.%%R/stderr" : "%s.1.%%R.err", literal);
    free(literal);
}

static void choose_copying(job_output *output, const char *word)
{
    output->only_to_files[0] = output->only_to_files[1] = is_among(word, "nocopy");
}

static bool take_output_word(job_description *job, char *value)
{
    const char *word = strsep(&value, "=");
    if (is_among(word, "dir directory file filename")) {
        name_files(&job->output, value, is_among(word, "dir directory"));
    } else if (is_among(word, "tag rank") && !value) {
        job->tag_output = true;
    } else if (is_among(word, "tag-detailed tag-fullname") && !value) {
        job->output.prefix = "[%r on %h] ";
    } else if (is_among(word, "timestamp") && !value) {
        job->output.stamped = true;
    } else if (is_among(word, "merge merge-stderr-to-stdout") && !value) {
        job->output.merged = true;
    } else if (is_among(word, "copy nocopy") && !value) {
        choose_copying(&job->output, word);
    } else {
        return false;
    }
    return true;
}

void parse_output(job_description *job, const char *text)
{
    char *copy = require_memory(strdup(text));
    for (char *rest = copy + (*copy == ':'); rest;) {
        if (!take_output_word(job, strsep(&rest, ",:"))) {
            quit(STATUS_USAGE,
                 "--output is \"%s\". Give it tag, timestamp, merge, dir=FOLDER, file=NAME or "
                 "nocopy, with commas between them. For names of your own, use -outfile-pattern.",
                 text);
        }
    }
    free(copy);
}

void parse_output_folder(job_description *job, const char *text)
{
    char *copy = require_memory(strdup(text));
    char *colon = strrchr(copy, ':');
    if (colon && is_among(colon + 1, "copy nocopy")) {
        choose_copying(&job->output, colon + 1);
        *colon = '\0';
    }
    name_files(&job->output, copy, true);
    free(copy);
}

void parse_display(job_description *job, const char *text)
{
    char *copy = require_memory(strdup(text));
    for (char *rest = copy; rest;) {
        const char *word = strsep(&rest, ",");
        if (is_among(word, "allocation alloc")) {
            job->report_hosts = true;
        } else if (is_among(word, "map bindings bind")) {
            job->report_map |= is_among(word, "map");
            job->report_bindings = true;
        } else {
            quit(STATUS_USAGE,
                 "--display is \"%s\". Give it map, bindings or allocation, with commas between "
                 "them. For a machine's topology, run lstopo.",
                 text);
        }
    }
    free(copy);
}

static bool take_runtime_option(job_description *job, char *value)
{
    const char *word = strsep(&value, "=");
    if (is_among(word, "timeout") && value) {
        job->timeout_seconds = parse_count("the timeout of --runtime-options", value);
        return true;
    }
    if (value && !is_among(value, "true yes t y 1")) {
        return false;
    }
    job->only_reports |= is_among(word, "donotlaunch");
    job->report_state |= is_among(word, "report-state-on-timeout");
    return is_among(word, "donotlaunch report-state-on-timeout error-nonzero-status");
}

void parse_runtime_options(job_description *job, const char *text)
{
    char *copy = require_memory(strdup(text));
    for (char *rest = copy; rest;) {
        if (!take_runtime_option(job, strsep(&rest, ","))) {
            quit(STATUS_USAGE,
                 "Weft cannot do what --runtime-options %s asks. It takes error-nonzero-status, "
                 "donotlaunch, report-state-on-timeout and timeout=SECONDS. To hide a rank's "
                 "status, run: sh -c 'PROGRAM; true'",
                 text);
        }
    }
    free(copy);
}

void settle_output(job_description *job)
{
    job_output *output = &job->output;
    const bool has_one_name =
        output->files[0] && output->files[1] && strcmp(output->files[0], output->files[1]) == 0;
    if (output->merged && output->has_errfile && !has_one_name) {
        quit(STATUS_USAGE,
             "stderr is merged into stdout, so it cannot go to \"%s\". Leave out one flag or the "
             "other.",
             output->files[1]);
    }
    if (has_one_name && pattern_has_rank(output->files[0])) {
        output->merged = true;
    }
    if (output->merged) {
        output->files[1] = NULL;
    }
    /* Another launcher's tag would be missing from the files, and would come before the stamp. */
    const bool is_edited = output->files[0] || output->files[1] || output->stamped;
    if (job->tag_output && is_edited && !output->prefix) {
        output->prefix = PATTERN_TAG;
    }
    if (output->stamped) {
        output->prefix = format_text("%%T %s", output->prefix ? output->prefix : "");
    }
    job->tag_output &= !output->prefix;
}
