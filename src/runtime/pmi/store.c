/* Bytes are stored in parts, under KEY.0, KEY.1 and so on. A part is hexadecimal digits, followed
 * by a plus sign unless it is the last, which ends with a full stop. */
#include "runtime/pmi/store.h"

#include "base/error.h"
#include "base/plain.h"
#include "runtime/pmi/connection.h"

#include <stdio.h>
#include <string.h>

enum {
    KEY_BYTES = 64, /* with the terminator, as in the limits that a server states */
    FEWEST_VALUE_BYTES = 64,
};

#define PUT "cmd=put kvsname=%s key=%s value=%s"

static const char digits[] = "0123456789abcdef";

static struct {
    weft_phrase name;
    size_t part_bytes;
} store;

int weft_pmi_store_open(void)
{
    weft_pmi_message limits;
    weft_pmi_message reply;
    weft_pmi_message name;
    WEFT_TRY(weft_pmi_ask("cmd=get_maxes", "maxes", &limits));
    WEFT_TRY(weft_pmi_ask("cmd=get_my_kvsname", "my_kvsname", &reply));
    const size_t name_length = strlen(weft_pmi_field(&reply, "kvsname", &name));
    const int value_bytes = weft_pmi_field_number(&limits, "vallen_max");
    if (name_length == 0 || name_length >= sizeof store.name.text ||
        value_bytes < FEWEST_VALUE_BYTES ||
        weft_pmi_field_number(&limits, "keylen_max") < KEY_BYTES) {
        return weft_fail(MPI_ERR_OTHER,
                         "the launcher has no PMI-1 store with keys of %d bytes and values of %d: "
                         "it says \"%.120s\" and \"%.120s\". Start the program with Weft's mpirun.",
                         KEY_BYTES, FEWEST_VALUE_BYTES, weft_plain(limits.text).text,
                         weft_plain(reply.text).text);
    }
    store.name = weft_phrase_of("%s", name.text);
    const size_t room = WEFT_PMI_LINE_BYTES - sizeof PUT - name_length - KEY_BYTES;
    store.part_bytes = (weft_min(room, value_bytes) - sizeof "+") / 2;
    return MPI_SUCCESS;
}

const char *weft_pmi_store_name(void)
{
    return store.name.text;
}

int weft_pmi_put_text(const char *key, const char *text)
{
    weft_pmi_message request;
    snprintf(request.text, sizeof request.text, PUT, store.name.text, key, text);
    return weft_pmi_queue_put(request.text);
}

int weft_pmi_get_text(const char *key, weft_pmi_message *text)
{
    char request[WEFT_PMI_LINE_BYTES];
    snprintf(request, sizeof request, "cmd=get kvsname=%s key=%s", store.name.text, key);
    weft_pmi_message reply;
    WEFT_TRY(weft_pmi_ask(request, "get_result", &reply));
    weft_pmi_field(&reply, "value", text);
    if (weft_pmi_is_refusal(&reply)) {
        text->text[0] = '\0'; /* Hydra gives the value "unknown". */
    }
    return MPI_SUCCESS;
}

static weft_phrase part_key(const char *key, int part)
{
    return weft_phrase_of("%s.%d", key, part);
}

int weft_pmi_put(const char *key, const void *value, size_t length)
{
    const unsigned char *bytes = value;
    size_t done = 0;
    for (int part = 0; part == 0 || done < length; part++) {
        char text[WEFT_PMI_LINE_BYTES];
        char *end = text;
        for (const size_t last = weft_min(length, done + store.part_bytes); done < last; done++) {
            *end++ = digits[bytes[done] / 16];
            *end++ = digits[bytes[done] % 16];
        }
        stpcpy(end, done < length ? "+" : ".");
        WEFT_TRY(weft_pmi_put_text(part_key(key, part).text, text));
    }
    return MPI_SUCCESS;
}

static int digit_value(char digit)
{
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static int append_part(const char *key, unsigned char **bytes, size_t *length, bool *is_last)
{
    weft_pmi_message part;
    WEFT_TRY(weft_pmi_get_text(key, &part));
    const size_t count = strspn(part.text, digits) / 2;
    *is_last = strcmp(part.text + 2 * count, ".") == 0;
    if (!*is_last && (count == 0 || strcmp(part.text + 2 * count, "+") != 0)) {
        return weft_fail(MPI_ERR_OTHER,
                         "cannot learn another rank's address: the launcher has \"%.40s\" under "
                         "the key %s. Check that every rank uses this same Weft.",
                         weft_plain(part.text).text, key);
    }
    unsigned char *longer = realloc(*bytes, *length + count + 1);
    if (!longer) {
        return weft_fail_memory(*length + count + 1);
    }
    *bytes = longer;
    for (const char *pair = part.text; pair < part.text + 2 * count; pair += 2) {
        longer[(*length)++] = 16 * digit_value(pair[0]) + digit_value(pair[1]);
    }
    return MPI_SUCCESS;
}

int weft_pmi_get(const char *key, void **value, size_t *length)
{
    unsigned char *bytes = NULL;
    bool is_last = false;
    *length = 0;
    for (int part = 0; !is_last; part++) {
        const int error = append_part(part_key(key, part).text, &bytes, length, &is_last);
        if (error) {
            free(bytes);
            return error;
        }
    }
    *value = bytes;
    return MPI_SUCCESS;
}

bool weft_pmi_has(const char *key)
{
    weft_pmi_message part;
    return weft_pmi_get_text(part_key(key, 0).text, &part) == MPI_SUCCESS && *part.text;
}
