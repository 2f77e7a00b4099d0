#include "base/plain.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

weft_phrase weft_phrase_of(const char *format, ...)
{
    weft_phrase phrase = {""}; /* all of it, which may be written to a file */
    va_list values;
    va_start(values, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, values);
    va_end(values);
    return phrase;
}

/* Beyond ASCII: the C1 controls, and those that break a line or turn its direction. */
static bool is_control(uint32_t character)
{
    return character < 0xa0 || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* The length of the printable character at `text`, or 0. */
static size_t printable_length(const unsigned char *text)
{
    if (text[0] < 0xc2 || text[0] > 0xf4) {
        return text[0] >= ' ' && text[0] <= '~';
    }
    const size_t length = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);
    uint32_t character = text[0] & (0x7fU >> length);
    for (size_t index = 1; index < length; index++) {
        if ((text[index] & 0xc0) != 0x80) {
            return 0;
        }
        character = character << 6 | (text[index] & 0x3fU);
    }
    return is_control(character) ? 0 : length;
}

weft_phrase weft_plain(const char *text)
{
    weft_phrase phrase = {""};
    char *out = phrase.text;
    const char *full = phrase.text + sizeof phrase.text - sizeof "\\xNN...";
    while (*text && out <= full) {
        const size_t length = printable_length((const unsigned char *)text);
        out = length ? mempcpy(out, text, length)
                     : out + sprintf(out, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    if (*text) {
        memcpy(out, "...", sizeof "...");
    }
    return phrase;
}
