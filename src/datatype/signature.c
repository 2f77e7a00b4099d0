#include "datatype/signature.h"

typedef size_t measure(const weft_datatype *type);

static size_t in_bytes(const weft_datatype *type)
{
    return type->size;
}

static size_t in_elements(const weft_datatype *type)
{
    return type->elements;
}

static bool is_basic(const weft_datatype *type)
{
    return type->blocks.count == 0;
}

/* Restates the length of the stream's beginning, by going down into the one block where it ends. */
static int64_t restate(const weft_datatype *type, size_t length, measure *from, measure *to)
{
    int64_t total = 0;
    while (length > 0) {
        int64_t whole;
        if (type->size == 0 || __builtin_mul_overflow(length / from(type), to(type), &whole) ||
            __builtin_add_overflow(total, whole, &total)) {
            return -1;
        }
        length %= from(type);
        if (length > 0 && is_basic(type)) {
            return -1;
        }
        const weft_type_blocks *blocks = &type->blocks;
        int64_t index = 0;
        for (; length > 0 && blocks->types; index++) {
            const size_t count = (size_t)weft_type_block_length(blocks, index);
            const weft_datatype *member = blocks->types[index];
            if (length < count * from(member)) {
                break;
            }
            length -= count * from(member);
            if (__builtin_add_overflow(total, count * to(member), &total)) {
                return -1;
            }
        }
        type = weft_type_block_type(blocks, index);
    }
    return total;
}

int64_t weft_elements_in(const weft_datatype *type, size_t bytes)
{
    return restate(type, bytes, in_bytes, in_elements);
}

int64_t weft_bytes_in(const weft_datatype *type, size_t elements)
{
    return restate(type, elements, in_elements, in_bytes);
}

int weft_signature_visit(const weft_datatype *type, size_t offset, size_t length,
                         weft_visitor *visit, void *context)
{
    const weft_type_blocks *blocks = &type->blocks;
    if (length == 0) {
        return MPI_SUCCESS;
    }
    if (is_basic(type)) {
        /* Every basic type's size is a power of two. */
        return visit(context, type, length >> __builtin_ctzl(type->size));
    }
    if (!blocks->types) {
        return weft_signature_visit(blocks->type, offset, length, visit, context);
    }
    offset %= type->size;
    for (int64_t i = 0; length > 0; i = i + 1 < blocks->count ? i + 1 : 0) {
        const size_t held = (size_t)weft_type_block_length(blocks, i) * blocks->types[i]->size;
        const size_t skipped = weft_min(offset, held);
        const size_t taken = weft_min(length, held - skipped);
        WEFT_TRY(weft_signature_visit(blocks->types[i], skipped, taken, visit, context));
        offset -= skipped;
        length -= taken;
    }
    return MPI_SUCCESS;
}
