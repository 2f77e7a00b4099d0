#include "cuda/uploads.h"

#include "datatype/layout.h"

#include <string.h>

size_t weft_layout_grain(const weft_layout *layout)
{
    size_t grain = (size_t)layout->stride;
    for (size_t name = sizeof(*layout); name < layout->bytes;) {
        const weft_node *node = weft_layout_node(layout, name);
        grain |= node->size | (size_t)node->stride;
        for (size_t i = 0; node->kind == WEFT_NODE_LIST && i < node->count; i++) {
            grain |= (size_t)weft_list_displacements(node)[i];
        }
        name += weft_node_bytes(node);
    }
    return grain;
}

/* cuMemFree waits for the kernels that may still read the layout. */
static int drop_oldest(weft_uploads *uploads)
{
    const weft_upload *oldest = &uploads->newest_first[--uploads->count];
    uploads->bytes -= oldest->bytes;
    return WEFT_CUDA(cuMemFree, oldest->address);
}

static int make_room(weft_uploads *uploads, size_t bytes)
{
    while (uploads->count == WEFT_MOST_UPLOADS ||
           (uploads->count > 0 && uploads->bytes + bytes > WEFT_MOST_UPLOADED_BYTES)) {
        WEFT_TRY(drop_oldest(uploads));
    }
    return MPI_SUCCESS;
}

static int copy_to_device(CUdeviceptr address, const weft_layout *layout, CUstream stream)
{
    WEFT_TRY(WEFT_CUDA(cuMemcpyAsync, address, (CUdeviceptr)layout, layout->bytes, stream));
    return WEFT_CUDA(cuStreamSynchronize, stream);
}

static int append(weft_uploads *uploads, CUstream stream, const weft_datatype *type)
{
    const weft_layout *layout = type->layout;
    WEFT_TRY(make_room(uploads, layout->bytes));
    CUdeviceptr address;
    WEFT_TRY(WEFT_CUDA(cuMemAlloc, &address, layout->bytes));
    const int error = copy_to_device(address, layout, stream);
    if (error != MPI_SUCCESS) {
        weft_cuda.cuMemFree(address);
        return error;
    }
    uploads->newest_first[uploads->count++] =
        (weft_upload){type->serial, address, layout->bytes, weft_layout_grain(layout)};
    uploads->bytes += layout->bytes;
    return MPI_SUCCESS;
}

int weft_uploads_find(weft_uploads *uploads, CUstream stream, const weft_datatype *type,
                      weft_upload *found)
{
    weft_upload *const all = uploads->newest_first;
    size_t index = 0;
    while (index < uploads->count && all[index].serial != type->serial) {
        index++;
    }
    if (index == uploads->count) {
        WEFT_TRY(append(uploads, stream, type));
        index = uploads->count - 1;
    }
    *found = all[index];
    memmove(all + 1, all, index * sizeof(*all));
    all[0] = *found;
    return MPI_SUCCESS;
}

void weft_uploads_free(weft_uploads *uploads)
{
    while (uploads->count > 0) {
        drop_oldest(uploads);
    }
}
