#include "launcher/local/names.h"

#include "base/hash.h"
#include "launcher/quit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    COLUMNS = 1024
};

/* One published name. The file is a table of entries, row after row, in which a name's hash gives
 * its column. An entry with an empty key is free, as are those in the file's holes. */
typedef struct {
    pmix_key_t key;
    char port[MPI_MAX_PORT_NAME];
} entry;

static int names;

static void lock(short type)
{
    const struct flock whole = {.l_type = type};
    TEMP_FAILURE_RETRY(fcntl(names, F_SETLKW, &whole));
}

/* Returns whether the key is in the column of `name`. If not, `place` is that column's end. */
static bool find_in_column(const char *name, const char *key, entry *found, off_t *place)
{
    for (*place = (off_t)(weft_mix(weft_hash_text(name)) % COLUMNS * sizeof *found);
         pread(names, found, sizeof *found, *place) == sizeof *found;
         *place += COLUMNS * sizeof *found) {
        if (strcmp(found->key, key) == 0) {
            return true;
        }
    }
    return false;
}

static bool find(const char *key, entry *found, off_t *place)
{
    return find_in_column(key, key, found, place);
}

static pmix_status_t store(const entry *stored, off_t place)
{
    return pwrite(names, stored, sizeof *stored, place) == sizeof *stored ? PMIX_SUCCESS
                                                                          : PMIX_ERR_NOMEM;
}

static pmix_status_t add(const char *key, const char *port)
{
    entry added;
    off_t place;
    if (find(key, &added, &place)) {
        return PMIX_ERR_DUPLICATE_KEY;
    }
    find_in_column(key, "", &added, &place);
    snprintf(added.key, sizeof added.key, "%s", key);
    snprintf(added.port, sizeof added.port, "%s", port ? port : "");
    return store(&added, place);
}

/* Directives come among the names, and no directive that matters here is a text. */
static pmix_status_t on_publish(const pmix_proc_t *process, const pmix_info_t *info, size_t count,
                                pmix_op_cbfunc_t done, void *context)
{
    (void)process;
    pmix_status_t status = PMIX_SUCCESS;
    lock(F_WRLCK);
    for (size_t index = 0; index < count && status == PMIX_SUCCESS; index++) {
        if (info[index].value.type == PMIX_STRING) {
            status = add(info[index].key, info[index].value.data.string);
        }
    }
    lock(F_UNLCK);
    done(status, context);
    return PMIX_SUCCESS;
}

static pmix_status_t on_lookup(const pmix_proc_t *process, char **keys, const pmix_info_t *info,
                               size_t count, pmix_lookup_cbfunc_t done, void *context)
{
    (void)info;
    (void)count;
    entry found;
    off_t place;
    lock(F_RDLCK);
    const bool is_there = keys && keys[0] && find(keys[0], &found, &place);
    lock(F_UNLCK);
    if (!is_there) {
        return PMIX_ERR_NOT_FOUND;
    }
    pmix_pdata_t answer = {.proc = *process, .value = {PMIX_STRING, {.string = found.port}}};
    memcpy(answer.key, found.key, sizeof answer.key);
    done(PMIX_SUCCESS, &answer, 1, context);
    return PMIX_SUCCESS;
}

static pmix_status_t on_unpublish(const pmix_proc_t *process, char **keys, const pmix_info_t *info,
                                  size_t count, pmix_op_cbfunc_t done, void *context)
{
    (void)process;
    (void)info;
    (void)count;
    entry found;
    off_t place;
    lock(F_WRLCK);
    const bool is_there = keys && keys[0] && find(keys[0], &found, &place);
    const pmix_status_t status = is_there ? store(&(entry){0}, place) : PMIX_ERR_NOT_FOUND;
    lock(F_UNLCK);
    done(status, context);
    return PMIX_SUCCESS;
}

int names_serve(pmix_server_module_t *module, int file)
{
    names = file >= 0 ? file : require(memfd_create("weft-names", MFD_CLOEXEC), "keep names");
    module->publish = on_publish;
    module->lookup = on_lookup;
    module->unpublish = on_unpublish;
    return names;
}
