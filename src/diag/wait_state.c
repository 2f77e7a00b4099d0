#include "diag/wait_state.h"

#include "base/descriptor.h"
#include "base/hash.h"
#include "base/settings.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define NAME "weft-wait-state"
#define LINK "/memfd:" NAME " (deleted)"

enum {
    READINGS = 4
};

static size_t length_of(const weft_wait_state *wait_state)
{
    return offsetof(weft_wait_state, descriptions) +
           weft_min(wait_state->count, WEFT_MOST_DESCRIPTIONS) * sizeof(weft_description);
}

/* It tells a reader that has met a writer, so that neither ever waits for the other. */
static uint64_t checksum_of(const weft_wait_state *wait_state)
{
    return weft_hash((const char *)wait_state + sizeof wait_state->checksum,
                     length_of(wait_state) - sizeof wait_state->checksum);
}

int weft_wait_state_create(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(weft_wait_state)) {
        return -1;
    }
    return weft_descriptor_raised(memfd_create(NAME, MFD_CLOEXEC));
}

void weft_wait_state_write(int file, weft_wait_state *wait_state)
{
    wait_state->checksum = checksum_of(wait_state);
    (void)!pwrite(file, wait_state, length_of(wait_state), 0);
}

static weft_phrase path_of(pid_t process, int descriptor)
{
    return weft_phrase_of("/proc/%d/fd/%d", process, descriptor);
}

static bool is_wait_state(pid_t process, int descriptor)
{
    char target[sizeof LINK + 1] = "";
    return readlink(path_of(process, descriptor).text, target, sizeof LINK) > 0 &&
           strcmp(target, LINK) == 0;
}

int weft_wait_state_find(pid_t process)
{
    DIR *folder = opendir(weft_phrase_of("/proc/%d/fd", process).text);
    if (!folder) {
        return -1;
    }
    int found = -1;
    for (const struct dirent *entry; found < 0 && (entry = readdir(folder));) {
        const int descriptor = (int)strtol(entry->d_name, NULL, 10);
        found = is_wait_state(process, descriptor) ? descriptor : -1;
    }
    closedir(folder);
    return found;
}

bool weft_wait_state_read(pid_t process, int descriptor, weft_wait_state *wait_state)
{
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    const int file =
        is_wait_state(process, descriptor) ? open(path_of(process, descriptor).text, flags) : -1;
    if (file < 0) {
        return false;
    }
    bool whole = false;
    for (int reading = 0; reading < READINGS && !whole; reading++) {
        const ssize_t length = pread(file, wait_state, sizeof *wait_state, 0);
        whole = length >= (ssize_t)offsetof(weft_wait_state, descriptions) &&
                length >= (ssize_t)length_of(wait_state) &&
                wait_state->checksum == checksum_of(wait_state);
    }
    close(file);
    return whole;
}

int weft_where_signal(void)
{
    static const int numbers[] = {0, SIGUSR1, SIGUSR2};
    return numbers[weft_settings.where_signal];
}

void weft_description_print(FILE *out, const weft_description *description, weft_wording wording)
{
    if (description->call[0]) {
        fprintf(out, "%s ", description->call);
    }
    if (description->location.file[0]) {
        fprintf(out, "at %s ", weft_location_text(&description->location).text);
    }
    fprintf(out, "%s\n", weft_plain(description->wordings[wording].text).text);
}
