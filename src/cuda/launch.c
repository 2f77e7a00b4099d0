/* Chooses a kernel, the width of its words and its grid. */
#include "cuda/launch.h"

#include "cuda/kernels.h"
#include "cuda/uploads.h"
#include "datatype/layout.h"

#include <stdlib.h>
#include <string.h>

/* Many times what a card runs at once, so that little of it idles while the last blocks finish. */
#define MOST_BLOCKS 16384

extern const unsigned long long weft_kernels_image[];

typedef enum {
    COPY_NEST,
    COPY_SMALL,
    COPY_LARGE,
    REDUCE,
    KERNELS
} kernel;

static const char *const names[KERNELS] = {
    [COPY_NEST] = "weft_copy_nest",
    [COPY_SMALL] = "weft_copy_small",
    [COPY_LARGE] = "weft_copy_large",
    [REDUCE] = "weft_reduce",
};

struct weft_kernels {
    CUmodule module;
    CUfunction functions[KERNELS];
    weft_uploads uploads;
};

static int load(weft_kernels **kernels)
{
    weft_kernels *loaded;
    WEFT_TRY(WEFT_ALLOCATE(loaded, 1));
    int error = WEFT_CUDA(cuModuleLoadData, &loaded->module, weft_kernels_image);
    const bool has_module = error == MPI_SUCCESS;
    for (size_t i = 0; i < KERNELS && error == MPI_SUCCESS; i++) {
        error = WEFT_CUDA(cuModuleGetFunction, &loaded->functions[i], loaded->module, names[i]);
    }
    if (error != MPI_SUCCESS) {
        weft_kernels_free(loaded, has_module);
        return error;
    }
    *kernels = loaded;
    return MPI_SUCCESS;
}

void weft_kernels_free(weft_kernels *kernels, bool alive)
{
    if (kernels && alive) {
        weft_uploads_free(&kernels->uploads);
        weft_cuda.cuModuleUnload(kernels->module);
    }
    free(kernels);
}

static size_t divide_up(size_t dividend, size_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static int launch(const weft_kernels *kernels, kernel which, CUstream stream, size_t threads,
                  void *parameter)
{
    const unsigned blocks = weft_min(divide_up(threads, WEFT_BLOCK_THREADS), MOST_BLOCKS);
    return WEFT_CUDA(cuLaunchKernel, kernels->functions[which], blocks, 1, 1, WEFT_BLOCK_THREADS, 1,
                     1, 0, stream, &parameter, NULL);
}

/* The widest word that divides all the numbers whose bits are joined in `grain`. */
static unsigned width_for(size_t grain)
{
    return 1U << __builtin_ctzl(grain | WEFT_WIDEST_WORD);
}

/* Granlund and Montgomery's division by multiplication. */
static weft_level level_of(size_t size, ptrdiff_t stride)
{
    const unsigned shift = size > 1 ? 64 - __builtin_clzl(size - 1) : 0;
    const __uint128_t excess = ((__uint128_t)1 << shift) - size;
    return (weft_level){size, (size_t)((excess << 64) / size) + 1, shift, stride};
}

/* Fails if the layout has a list, or too many levels. */
static bool describe_nest(const weft_layout *layout, weft_nest_copy *nest)
{
    ptrdiff_t stride = layout->stride;
    for (size_t name = layout->element; name != 0;) {
        const weft_node *node = weft_layout_node(layout, name);
        if (node->kind == WEFT_NODE_LIST || nest->depth == WEFT_NEST_LEVELS) {
            return false;
        }
        nest->levels[nest->depth++] = level_of(node->size, stride);
        stride = node->stride;
        name = node->child;
    }
    return true;
}

static weft_range range_of(const weft_device_op *copy, size_t grain)
{
    const bool packing = copy->kind == WEFT_DEVICE_PACK;
    const uintptr_t base = (uintptr_t)(packing ? copy->from : copy->to);
    const uintptr_t packed = (uintptr_t)(packing ? copy->to : copy->from);
    const uintptr_t memory = base + (size_t)copy->type->layout->origin;
    const unsigned width = width_for(grain | memory | packed | copy->offset | copy->length);
    return (weft_range){.memory = (char *)memory,
                        .packed = (char *)packed,
                        .offset = copy->offset,
                        .words = copy->length / width,
                        .width = width,
                        .packing = packing};
}

static int launch_copy(weft_kernels *kernels, CUstream stream, const weft_device_op *copy)
{
    const weft_layout *layout = copy->type->layout;
    weft_nest_copy nest = {0};
    if (describe_nest(layout, &nest)) {
        nest.range = range_of(copy, weft_layout_grain(layout));
        return launch(kernels, COPY_NEST, stream, nest.range.words, &nest);
    }
    if (layout->bytes <= WEFT_SMALL_LAYOUT_BYTES) {
        weft_small_copy small = {.range = range_of(copy, weft_layout_grain(layout))};
        memcpy(small.layout, layout, layout->bytes);
        return launch(kernels, COPY_SMALL, stream, small.range.words, &small);
    }
    weft_upload upload;
    WEFT_TRY(weft_uploads_find(&kernels->uploads, stream, copy->type, &upload));
    weft_large_copy large = {range_of(copy, upload.grain), (const weft_layout *)upload.address};
    return launch(kernels, COPY_LARGE, stream, large.range.words, &large);
}

bool weft_device_can_reduce(weft_number number)
{
    return weft_device_extent(number) > 0;
}

/* Which bytes of a chunk are data, and the widest word that is all data or all gap. */
typedef struct {
    unsigned data;
    unsigned width;
} chunk_pattern;

static chunk_pattern pattern_of(weft_number number)
{
    switch (number) {
    case WEFT_NUMBER_INT16_INT32:
        return (chunk_pattern){0xf3f3, sizeof(int16_t)};
    case WEFT_NUMBER_INT64_INT32:
    case WEFT_NUMBER_DOUBLE_INT32:
        return (chunk_pattern){0x0fff, sizeof(int32_t)};
    default:
        return (chunk_pattern){0xffff, WEFT_WIDEST_WORD};
    }
}

static int launch_reduction(const weft_kernels *kernels, CUstream stream, const weft_device_op *op)
{
    const weft_number number = op->type->number;
    const chunk_pattern pattern = pattern_of(number);
    const uintptr_t grain = (uintptr_t)op->to | (uintptr_t)op->from | (uintptr_t)op->right;
    weft_device_reduction reduction = {
        .out = op->to,
        .left = op->from,
        .right = op->right,
        .bytes = op->length * weft_device_extent(number),
        .data = pattern.data,
        .width = width_for(pattern.width | grain),
        .number = number,
        .operation = op->operation,
    };
    const size_t chunks = divide_up(reduction.bytes, WEFT_WIDEST_WORD);
    return launch(kernels, REDUCE, stream, chunks, &reduction);
}

int weft_launch(weft_kernels **kernels, CUstream stream, const weft_device_op *op)
{
    if (op->length == 0) {
        return MPI_SUCCESS;
    }
    WEFT_TRY(*kernels ? MPI_SUCCESS : load(kernels));
    return op->kind == WEFT_DEVICE_REDUCE ? launch_reduction(*kernels, stream, op)
                                          : launch_copy(*kernels, stream, op);
}
