#include "runtime/pmi/message.h"

#include "runtime/pmi/variables.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define BLANKS " \t\r"

/* The launcher may have made the socket nonblocking. */
static bool await_event(int descriptor, short event, int milliseconds)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){descriptor, event, 0}, 1, milliseconds)) > 0;
}

bool weft_pmi_send(int descriptor, const char *line)
{
    char text[WEFT_PMI_LINE_BYTES + 1];
    const int length = snprintf(text, sizeof text, "%s\n", line);
    return length <= WEFT_PMI_LINE_BYTES && await_event(descriptor, POLLOUT, -1) &&
           TEMP_FAILURE_RETRY(send(descriptor, text, length, MSG_NOSIGNAL)) == length;
}

static bool refill(weft_pmi_stream *stream, int milliseconds)
{
    const ssize_t count =
        await_event(stream->descriptor, POLLIN, milliseconds)
            ? TEMP_FAILURE_RETRY(read(stream->descriptor, stream->bytes, sizeof stream->bytes))
            : 0;
    stream->begin = 0;
    stream->end = count > 0 ? count : 0;
    return count > 0;
}

bool weft_pmi_receive(weft_pmi_stream *stream, int milliseconds, weft_pmi_message *message)
{
    size_t length = 0;
    while (stream->begin < stream->end || refill(stream, milliseconds)) {
        const char byte = stream->bytes[stream->begin++];
        if (byte == '\n' && length > 0) {
            message->text[length] = '\0';
            return true;
        }
        const bool is_leading_blank = length == 0 && strchr(BLANKS "\n", byte);
        if (!is_leading_blank && length < sizeof message->text - 1) {
            message->text[length++] = byte;
        }
    }
    return false;
}

const char *weft_pmi_field(const weft_pmi_message *message, const char *key,
                           weft_pmi_message *value)
{
    const size_t key_length = strlen(key);
    value->text[0] = '\0';
    for (const char *word = message->text; *word; word += strspn(word, BLANKS)) {
        const size_t length = strcspn(word, BLANKS);
        if (strncmp(word, key, key_length) == 0 && word[key_length] == '=') {
            snprintf(value->text, sizeof value->text, "%.*s", (int)(length - key_length - 1),
                     word + key_length + 1);
            break;
        }
        word += length;
    }
    return value->text;
}

int weft_pmi_field_number(const weft_pmi_message *message, const char *key)
{
    weft_pmi_message value;
    return weft_pmi_number(weft_pmi_field(message, key, &value));
}

bool weft_pmi_is(const weft_pmi_message *message, const char *command)
{
    weft_pmi_message value;
    return strcmp(weft_pmi_field(message, "cmd", &value), command) == 0;
}

/* Slurm answers the requests for names with "info" and no "rc". */
bool weft_pmi_is_refusal(const weft_pmi_message *reply)
{
    weft_pmi_message value;
    if (*weft_pmi_field(reply, "rc", &value)) {
        return weft_pmi_number(value.text) != 0;
    }
    return *weft_pmi_field(reply, "info", &value) && strcmp(value.text, "ok") != 0;
}
