/* A name becomes a word of the protocol by having %XX for each byte that a server might take for
 * something else. An empty one becomes a lone %. */
#include "runtime/pmi/names.h"

#include "base/error.h"
#include "base/plain.h"
#include "runtime/names.h"
#include "runtime/pmi/connection.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    SERVICE_BYTES = 256,
    PORT_BYTES = 704, /* so that a request with both fits a line */
};

static int encode(const char *argument, const char *name, int error_class, char *word, size_t room)
{
    size_t length = snprintf(word, room, "%s", *name ? "" : "%");
    for (const unsigned char *byte = (const unsigned char *)name; *byte && length < room; byte++) {
        const bool is_plain = *byte > ' ' && *byte <= '~' && !strchr("%=;\\", *byte);
        length += snprintf(word + length, room - length, is_plain ? "%c" : "%%%02X", *byte);
    }
    if (length >= room) {
        return weft_fail(error_class,
                         "%s has %zu characters, which is too long for a PMI-1 launcher. Use at "
                         "most %zu, counting 3 for each blank or other special one.",
                         argument, strlen(name), room - 1);
    }
    return MPI_SUCCESS;
}

static void decode(const char *word, char name[MPI_MAX_PORT_NAME])
{
    size_t length = 0;
    for (; *word && length < MPI_MAX_PORT_NAME - 1; word++) {
        if (*word != '%') {
            name[length++] = *word;
        } else if (isxdigit((unsigned char)word[1]) && isxdigit((unsigned char)word[2])) {
            name[length++] = (char)strtol((char[]){word[1], word[2], '\0'}, NULL, 16);
            word += 2;
        }
    }
    name[length] = '\0';
}

/* Sends VERB_name, with the port unless that is NULL. */
static int ask(const char *verb, const char *service, const char *port, int error_class,
               weft_pmi_message *reply)
{
    if (!weft_pmi_is_open()) {
        return weft_fail(error_class, "a PMI-1 launcher serves no names after MPI_Finalize. Open a "
                                      "session before that call.");
    }
    char service_word[SERVICE_BYTES];
    char port_word[PORT_BYTES] = "";
    WEFT_TRY(encode("service_name", service, error_class, service_word, sizeof service_word));
    WEFT_TRY(port ? encode("port_name", port, MPI_ERR_PORT, port_word, sizeof port_word)
                  : MPI_SUCCESS);
    char request[WEFT_PMI_LINE_BYTES];
    snprintf(request, sizeof request, "cmd=%s_name service=%s%s%s", verb, service_word,
             port ? " port=" : "", port_word);
    return weft_pmi_ask(request, weft_phrase_of("%s_result", verb).text, reply);
}

static int check(const weft_pmi_message *reply, const char *service)
{
    if (!weft_pmi_is_refusal(reply)) {
        return MPI_SUCCESS;
    }
    return weft_fail(MPI_ERR_SERVICE,
                     "the launcher does not serve the name \"%.200s\": it says \"%.100s\". Flux "
                     "keeps no names: pass the port's name itself, in a message or a file.",
                     service, weft_plain(reply->text).text);
}

/* Slurm would replace a name that is taken, so this looks first. */
int weft_pmi_publish_name(const char *service, const char *port)
{
    weft_pmi_message reply;
    WEFT_TRY(ask("lookup", service, NULL, MPI_ERR_SERVICE, &reply));
    if (!weft_pmi_is_refusal(&reply)) {
        return weft_name_fail_taken(service);
    }
    WEFT_TRY(ask("publish", service, port, MPI_ERR_SERVICE, &reply));
    return check(&reply, service);
}

int weft_pmi_lookup_name(const char *service, int error_class, char port[MPI_MAX_PORT_NAME])
{
    weft_pmi_message reply;
    WEFT_TRY(ask("lookup", service, NULL, error_class, &reply));
    if (weft_pmi_is_refusal(&reply)) {
        return weft_name_fail_unknown(service, error_class);
    }
    weft_pmi_message word;
    decode(weft_pmi_field(&reply, "port", &word), port);
    return MPI_SUCCESS;
}

int weft_pmi_unpublish_name(const char *service)
{
    weft_pmi_message reply;
    WEFT_TRY(ask("unpublish", service, NULL, MPI_ERR_SERVICE, &reply));
    return check(&reply, service);
}
