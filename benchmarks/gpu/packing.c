/* MPI_Pack within one device, against a kernel written for the layout. Only rank 0 works. */
#include "bench.h"
#include "gathers.h"

extern const unsigned long long gathers_image[];

typedef struct {
    const char *name;
    const char *kernel_name;
    size_t length; /* of a block, in doubles */
    size_t stride;
    size_t word;   /* how many doubles a thread of the kernel moves */
    size_t packed; /* doubles */
    CUfunction kernel;
    MPI_Datatype type;
} layout;

static void pack(const bench *with, const void *argument)
{
    const layout *shape = argument;
    int position = 0;
    if (with->rank == 0) {
        MPI_Pack(with->source, 1, shape->type, with->target, (int)(shape->packed * sizeof(double)),
                 &position, MPI_COMM_SELF);
    }
}

static void run_kernel(const bench *with, const void *argument)
{
    const layout *shape = argument;
    gather order = {with->target, with->source, shape->packed / shape->word};
    const unsigned blocks = (order.words + GATHER_THREADS - 1) / GATHER_THREADS;
    void *parameters[] = {&order};
    if (with->rank == 0) {
        DRIVER(cuLaunchKernel(shape->kernel, blocks, 1, 1, GATHER_THREADS, 1, 1, 0, NULL,
                              parameters, NULL));
        DRIVER(cuStreamSynchronize(NULL));
    }
}

static double packed_value(const bench *with, const void *argument, size_t index)
{
    const layout *shape = argument;
    return value_at(with->rank, index / shape->length * shape->stride + index % shape->length);
}

static void time_layout(const bench *with, CUmodule module, layout shape)
{
    const size_t blocks = with->count / shape.stride;
    shape.packed = blocks * shape.length;
    DRIVER(cuModuleGetFunction(&shape.kernel, module, shape.kernel_name));
    MPI_Type_vector((int)blocks, (int)shape.length, (int)shape.stride, MPI_DOUBLE, &shape.type);
    MPI_Type_commit(&shape.type);
    const size_t checked = with->rank == 0 ? shape.packed : 0;
    const double seconds = measure(with, pack, &shape, checked, packed_value);
    const double baseline = measure(with, run_kernel, &shape, checked, packed_value);
    report(with, shape.name, shape.packed * sizeof(double), seconds, "a kernel for this layout",
           baseline, 1 / 1.1);
    MPI_Type_free(&shape.type);
}

void time_packing(const bench *with)
{
    CUmodule module;
    DRIVER(cuModuleLoadData(&module, gathers_image));
    time_layout(with, module,
                (layout){"pack a column", "gather_column", 1, COLUMN_STRIDE, .word = 1});
    time_layout(with, module,
                (layout){"pack rows", "gather_rows", ROW_LENGTH, ROW_STRIDE, .word = 2});
    DRIVER(cuModuleUnload(module));
}
