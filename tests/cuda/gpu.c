#include "cuda/gpu.h"

#include <stdlib.h>

CUcontext use_device(int ordinal)
{
    int count;
    CUdevice device;
    CUcontext context;
    CU(cuInit(0));
    CU(cuDeviceGetCount(&count));
    CU(cuDeviceGet(&device, ordinal % count));
    CU(cuDevicePrimaryCtxRetain(&context, device));
    CU(cuCtxSetCurrent(context));
    return context;
}

CUcontext current_context(void)
{
    CUcontext context;
    CU(cuCtxGetCurrent(&context));
    return context;
}

static CUmemAllocationProp on_this_device(void)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CU(cuCtxGetDevice(&properties.location.id));
    return properties;
}

/* Half of the bytes, in whole granules. */
static size_t piece_of(size_t bytes)
{
    const CUmemAllocationProp properties = on_this_device();
    size_t granule;
    CU(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    return (bytes / 2 / granule + 1) * granule;
}

static CUdeviceptr map_memory(size_t bytes)
{
    const CUmemAllocationProp properties = on_this_device();
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    const size_t piece = piece_of(bytes);
    CUdeviceptr start;
    CU(cuMemAddressReserve(&start, 2 * piece, 0, 0, 0));
    for (size_t offset = 0; offset < bytes; offset += piece) {
        CUmemGenericAllocationHandle handle;
        CU(cuMemCreate(&handle, piece, &properties, 0));
        CU(cuMemMap(start + offset, piece, 0, handle, 0));
        CU(cuMemRelease(handle));
        CU(cuMemSetAccess(start + offset, piece, &access, 1));
    }
    return start;
}

static void unmap_memory(CUdeviceptr start, size_t bytes)
{
    const size_t piece = piece_of(bytes);
    for (size_t offset = 0; offset < bytes; offset += piece) {
        CU(cuMemUnmap(start + offset, piece));
    }
    CU(cuMemAddressFree(start, 2 * piece));
}

block new_block(memory_kind kind, size_t bytes)
{
    void *on_host = NULL;
    CUdeviceptr on_device = 0;
    if (kind == HOST_MEMORY) {
        on_host = malloc(bytes);
    } else if (kind == PINNED_MEMORY) {
        CU(cuMemHostAlloc(&on_host, bytes, 0));
    } else if (kind == MANAGED_MEMORY) {
        CU(cuMemAllocManaged(&on_device, bytes, CU_MEM_ATTACH_GLOBAL));
    } else if (kind == DEVICE_MEMORY) {
        CU(cuMemAlloc(&on_device, bytes));
    } else if (kind == POOL_MEMORY) {
        CU(cuMemAllocAsync(&on_device, bytes, NULL));
        CU(cuStreamSynchronize(NULL));
    } else {
        on_device = map_memory(bytes);
    }
    EXPECT(on_host || on_device);
    return (block){kind, on_host ? on_host : (void *)on_device, bytes};
}

/* It waits for the application's own copies, and not for any work of Weft's. */
void free_block(block freed)
{
    CU(cuStreamSynchronize(NULL));
    if (freed.kind == HOST_MEMORY) {
        free(freed.data);
    } else if (freed.kind == PINNED_MEMORY) {
        CU(cuMemFreeHost(freed.data));
    } else if (freed.kind == MAPPED_MEMORY) {
        unmap_memory((CUdeviceptr)freed.data, freed.bytes);
    } else {
        CU(cuMemFree((CUdeviceptr)freed.data));
    }
}

void copy_bytes(void *to, const void *from, size_t bytes)
{
    CU(cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, bytes));
}

block patterned_block(memory_kind kind, size_t bytes, uint64_t seed)
{
    const block made = new_block(kind, bytes);
    void *pattern = allocate(bytes);
    fill_pattern(pattern, bytes, seed);
    copy_bytes(made.data, pattern, bytes);
    return made;
}

void *contents(block of)
{
    void *copy = allocate(of.bytes);
    copy_bytes(copy, of.data, of.bytes);
    return copy;
}

MPI_Datatype strided_doubles(int count, int stride)
{
    MPI_Datatype type;
    MPI_Type_vector(count, 1, stride, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

int previous_rank(void)
{
    return (rank + size - 1) % size;
}

int pass_on(const void *out, void *in, int count, MPI_Datatype type)
{
    return MPI_Sendrecv(out, count, type, (rank + 1) % size, 0, in, count, type, previous_rank(), 0,
                        WORLD, MPI_STATUS_IGNORE);
}

void expect_passed_on(memory_kind from, memory_kind to, size_t bytes)
{
    static uint64_t seed;
    seed += size;
    const block out = patterned_block(from, bytes, seed + rank);
    const block in = new_block(to, bytes);
    CUcontext before = current_context();
    EXPECT_EQUAL(pass_on(out.data, in.data, (int)bytes, MPI_BYTE), MPI_SUCCESS);
    EXPECT(current_context() == before);
    EXPECT(has_pattern(contents(in), bytes, seed + previous_rank()));
    free_block(out);
    free_block(in);
}
