/* What the driver says of an address. */
#include "copies.h"

static CUmemorytype type_of(const region *memory)
{
    return is_on_host(memory) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

/* `memory` is NULL for an address that the driver does not know. */
static CUresult get(const region *memory, CUdeviceptr address, CUpointer_attribute attribute,
                    void *value)
{
    static const region unknown = {.kind = RESERVED, .device = CU_DEVICE_INVALID};
    const region *known = memory ? memory : &unknown;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return ANSWER((unsigned *)value, memory ? type_of(memory) : 0);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return ANSWER((CUcontext *)value, known->context);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return ANSWER((int *)value, known->device);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return ANSWER((CUdeviceptr *)value, memory ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return ANSWER((CUdeviceptr *)value, faults_on_host(known) ? 0 : address);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return ANSWER((unsigned long long *)value, known->id);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return ANSWER((CUdeviceptr *)value, known->start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return ANSWER((size_t *)value, known->bytes);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return ANSWER((unsigned *)value, known->sync_memops);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return ANSWER((unsigned *)value, known->kind == MANAGED);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return ANSWER((unsigned *)value, known->kind == DEVICE);
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

static CUresult get_all(CUdeviceptr address, unsigned count, const CUpointer_attribute *attributes,
                        void **values)
{
    const region *memory = find_region(address);
    for (unsigned i = 0; i < count; i++) {
        TRY(get(memory, address, attributes[i], values[i]));
    }
    return CUDA_SUCCESS;
}

static CUresult get_known(CUdeviceptr address, CUpointer_attribute attribute, void *value)
{
    const region *memory = find_region(address);
    return memory ? get(memory, address, attribute, value) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult set(CUdeviceptr address, CUpointer_attribute attribute, const unsigned *value)
{
    region *memory = find_region(address);
    if (!memory || !value || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (memory->kind == POOL || memory->kind == MAPPED) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    memory->sync_memops = *value;
    if (*value) {
        finish_blocking_copies(memory);
    }
    return CUDA_SUCCESS;
}

static CUresult range_of(CUdeviceptr address, CUdeviceptr *start, size_t *bytes)
{
    const region *memory = find_region(address);
    if (!memory) {
        return CUDA_ERROR_NOT_FOUND;
    }
    TRY(start ? ANSWER(start, memory->start) : CUDA_SUCCESS);
    return bytes ? ANSWER(bytes, memory->bytes) : CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    DRIVER_CALL(NEEDS_INIT, get_all(ptr, numAttributes, attributes, data));
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    DRIVER_CALL(NEEDS_INIT, get_known(ptr, attribute, data));
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    DRIVER_CALL(NEEDS_INIT, set(ptr, attribute, value));
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    DRIVER_CALL(NEEDS_CONTEXT, range_of(dptr, pbase, psize));
}
