#include "check/report.h"

#include "base/error.h"
#include "base/lock.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LOCATIONS_KEPT = 251,
    MICROSECONDS_A_TURN = 250 * 1000,
    MOST_TURNS = 12,
};

static char *report;
static size_t report_bytes;

weft_origin weft_origin_here(void)
{
    return (weft_origin){weft_call, weft_call_site_here()};
}

weft_origin weft_origin_from(const void *return_address)
{
    return (weft_origin){weft_call, weft_call_site_from(return_address)};
}

/* Locating a site costs more than a message does. */
static const weft_location *location_of(weft_call_site site)
{
    static struct {
        weft_call_site site;
        weft_location location;
    } kept[LOCATIONS_KEPT];
    const size_t index = (uintptr_t)site % LOCATIONS_KEPT;
    if (kept[index].site != site) {
        kept[index].site = site;
        kept[index].location = weft_call_site_locate(site);
    }
    return &kept[index].location;
}

weft_witness weft_witness_of(weft_origin origin, weft_phrase deed)
{
    weft_witness witness = {.rank = weft_here.rank, .location = *location_of(origin.site)};
    memcpy(witness.call, origin.call, strnlen(origin.call, sizeof witness.call - 1));
    memcpy(witness.deed.text, deed.text, strlen(deed.text));
    return witness;
}

void weft_witness_print(FILE *out, const weft_witness *witness, const char *more)
{
    fprintf(out, "  rank %d: %s at %s%s%s%s\n", witness->rank, witness->call,
            weft_location_text(&witness->location).text, witness->deed.text[0] ? ": " : "",
            witness->deed.text, more);
}

FILE *weft_report_begin(const char *headline)
{
    FILE *memory = open_memstream(&report, &report_bytes);
    FILE *out = memory ? memory : stderr;
    fprintf(out, "weft: --check: %s\n", headline);
    return out;
}

void weft_report_end(FILE *out, const char *advice)
{
    fprintf(out, "%s\n", advice);
    if (out != stderr && fclose(out) == 0) {
        fputs(report, stderr);
        free(report);
    }
}

void weft_fail_job(void)
{
    weft_runtime_abort(EXIT_FAILURE);
}

/* Many ranks may find one fault at once. They report in turn, so the job ends after the first few.
 */
static void await_turn(void)
{
    usleep(weft_min(weft_here.size, MOST_TURNS) * MICROSECONDS_A_TURN * weft_here.rank /
           weft_here.size);
}

void weft_fault(const char *headline, const weft_witness *first, const weft_witness *second,
                const char *advice)
{
    await_turn();
    FILE *out = weft_report_begin(headline);
    weft_witness_print(out, first, "");
    if (second) {
        weft_witness_print(out, second, "");
    }
    weft_report_end(out, advice);
    weft_fail_job();
}

static void *obtained(void *memory, size_t bytes)
{
    if (!memory) {
        weft_runtime_die(weft_fail_memory(bytes));
    }
    return memory;
}

void *weft_resized(void *memory, size_t count, size_t each)
{
    return obtained(reallocarray(memory, weft_max(count, 1), each), count * each);
}

void *weft_zeroed(size_t count, size_t each)
{
    return obtained(calloc(weft_max(count, 1), each), count * each);
}
