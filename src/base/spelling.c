/* Finds the setting that a mistyped name was meant to be. */
#include "base/settings.h"

#include <ctype.h>
#include <string.h>

#define PREFIX "WEFT_"

/* Not settings, but no mistakes either: module systems and build scripts give such names to any
 * package. */
static const char *const customary[] = {"WEFT_DIR", "WEFT_HOME", "WEFT_PREFIX", "WEFT_ROOT",
                                        "WEFT_VERSION"};

/* The cost of the edits that turn `typed` into `name`. To leave a letter out costs much less than
 * to add or change one, so that WEFT_EAGER is nearest to WEFT_EAGER_LIMIT. */
static size_t distance(const char *typed, size_t typed_length, const char *name)
{
    const size_t wrong = 4;
    const size_t length = strlen(name);
    size_t costs[length + 1]; /* for each beginning of the name */
    for (size_t j = 0; j <= length; j++) {
        costs[j] = j;
    }
    for (size_t i = 0; i < typed_length; i++) {
        size_t diagonal = costs[0];
        costs[0] += wrong;
        for (size_t j = 1; j <= length; j++) {
            const bool same = toupper((unsigned char)typed[i]) == name[j - 1];
            const size_t aligned = diagonal + (same ? 0 : wrong);
            diagonal = costs[j];
            costs[j] = weft_min(aligned, weft_min(costs[j] + wrong, costs[j - 1] + 1));
        }
    }
    return costs[length];
}

static bool has_name(const char *entry, const char *name)
{
    const size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=';
}

const char *weft_settings_correction(const char *entry)
{
    if (strncmp(entry, PREFIX, strlen(PREFIX)) != 0) {
        return NULL;
    }
    for (size_t index = 0; index < weft_length_of(customary); index++) {
        if (has_name(entry, customary[index])) {
            return NULL;
        }
    }
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (int index = 0; index < weft_setting_count(); index++) {
        const weft_setting *row = weft_setting_at(index);
        if (has_name(entry, row->name)) {
            return NULL;
        }
        const size_t cost = distance(entry, strcspn(entry, "="), row->name);
        if (cost < least) {
            least = cost;
            nearest = row->name;
        }
    }
    return nearest;
}

void weft_settings_warn(char *const *entries)
{
    for (char *const *entry = entries; entry && *entry; entry++) {
        const char *correction = weft_settings_correction(*entry);
        if (correction) {
            fprintf(stderr,
                    "weft: %.*s is not a setting, and is ignored. Did you mean %s? weft-info "
                    "lists them all.\n",
                    (int)strcspn(*entry, "="), *entry, correction);
        }
    }
}
