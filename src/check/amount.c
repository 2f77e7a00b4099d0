#include "check/amount.h"

#include "datatype/signature.h"

#include <stdio.h>

/* A signature is hashed as a polynomial modulo a prime, so the hash of a repetition or of two parts
 * follows from theirs, and its cost follows the type's description and not the count. */
#define PRIME (((uint64_t)1 << 61) - 1)
#define VARIABLE 0x0f3a5c96d1e7b285U

enum {
    STRETCHES_SHOWN = 4
};

typedef struct {
    uint64_t value;
    uint64_t power; /* of the variable, by the number of basic elements */
    bool untyped;
} hash;

static const hash empty = {0, 1, false};

static uint64_t times(uint64_t a, uint64_t b)
{
    return (uint64_t)((__uint128_t)a * b % PRIME);
}

static hash joined(hash a, hash b)
{
    return (hash){(times(a.value, b.power) + b.value) % PRIME, times(a.power, b.power),
                  a.untyped || b.untyped};
}

static hash repeated(hash part, size_t count)
{
    hash whole = empty;
    for (; count > 0; count /= 2) {
        whole = count % 2 ? joined(whole, part) : whole;
        part = joined(part, part);
    }
    return whole;
}

/* With fewer `bytes` than the type has, it is an element cut short, which equals no whole one. */
static hash of_basic(const weft_datatype *type, size_t bytes)
{
    const bool untyped = type->handle == MPI_BYTE || type->handle == MPI_PACKED;
    return (hash){bytes * WEFT_NUMBERS + type->number, VARIABLE, untyped};
}

static hash of_stream(const weft_datatype *type, size_t bytes);

/* Of no more than one element. */
static hash of_element(const weft_datatype *type, size_t bytes)
{
    const weft_type_blocks *blocks = &type->blocks;
    if (blocks->count == 0) {
        return of_basic(type, bytes);
    }
    if (!blocks->types) {
        return of_stream(blocks->type, bytes);
    }
    hash whole = empty;
    for (int64_t i = 0; bytes > 0; i++) {
        const size_t held = (size_t)weft_type_block_length(blocks, i) * blocks->types[i]->size;
        whole = joined(whole, of_stream(blocks->types[i], weft_min(bytes, held)));
        bytes -= weft_min(bytes, held);
    }
    return whole;
}

static hash of_stream(const weft_datatype *type, size_t bytes)
{
    if (bytes == 0 || type->size == 0) {
        return empty;
    }
    type = type->uniform ? type->uniform : type;
    const size_t count = bytes / type->size;
    const size_t rest = bytes % type->size;
    const hash whole = count > 0 ? repeated(of_element(type, type->size), count) : empty;
    return rest > 0 ? joined(whole, of_element(type, rest)) : whole;
}

weft_amount weft_amount_of(const weft_datatype *type, size_t bytes)
{
    const hash whole = of_stream(type, bytes);
    return (weft_amount){bytes, whole.value, whole.untyped};
}

typedef struct {
    weft_phrase list;
    int shown;
} listing;

static int list_stretch(void *context, const weft_datatype *basic, size_t count)
{
    listing *made = context;
    const char *comma = made->shown > 0 ? ", " : "";
    if (made->shown++ == STRETCHES_SHOWN) {
        made->list = weft_phrase_of("%s, ...", made->list.text);
        return MPI_ERR_TRUNCATE;
    }
    made->list = count == 1
                     ? weft_phrase_of("%s%s%s", made->list.text, comma, basic->name)
                     : weft_phrase_of("%s%s%zu %s", made->list.text, comma, count, basic->name);
    return MPI_SUCCESS;
}

weft_phrase weft_amount_text(const weft_buffer *buffer)
{
    const weft_datatype *type = buffer->type;
    const size_t count = type->size ? buffer->bytes / type->size : 0;
    if (type->predefined) {
        return weft_phrase_of("%zu x %s", count, type->name);
    }
    listing basics = {{""}, 0};
    weft_signature_visit(type, 0, type->size, list_stretch, &basics);
    if (type->label && type->label[0]) {
        return weft_phrase_of("%zu x \"%.64s\" (%s)", count, weft_plain(type->label).text,
                              basics.list.text);
    }
    return weft_phrase_of("%zu x a type from %s (%s)", count, type->name, basics.list.text);
}
