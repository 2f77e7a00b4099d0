/* The buffers of mpi_f08. None is read here, so they may be in a device's memory. */
#include "fortran/descriptor.h"
#include "fortran/sentinels.h"

void weft_read_descriptor(const CFI_cdesc_t *descriptor, weft_described *described)
{
    weft_section *section = &described->section;
    described->element_bytes = descriptor->elem_len;
    section->base = weft_address_from(descriptor->base_addr);
    section->run = (ptrdiff_t)descriptor->elem_len;
    section->rank = 0;
    for (int i = 0; i < descriptor->rank; i++) {
        const CFI_dim_t *dimension = &descriptor->dim[i];
        if (dimension->extent <= 0 || section->run == 0) { /* empty, or of assumed size */
            section->rank = 0;
            return;
        }
        if (section->rank == 0 && dimension->sm == section->run) {
            section->run *= dimension->extent;
        } else if (dimension->extent > 1) {
            section->dimensions[section->rank].count = dimension->extent;
            section->dimensions[section->rank++].stride = dimension->sm;
        }
    }
}

/* Returns whether the call must deal with gaps. */
static bool describe(const weft_binding *call, const char *name, const void *descriptor,
                     weft_described *described)
{
    if (call->is_bound) {
        weft_read_descriptor(descriptor, described);
    } else {
        weft_describe_(descriptor, described);
    }
    described->section.name = name;
    return described->section.rank > 0 && !call->error;
}

void *weft_first_address(const weft_binding *call, const void *descriptor)
{
    weft_described described;
    describe(call, "", descriptor, &described);
    return described.section.base;
}

void *weft_whole_address(weft_binding *call, const char *name, const void *descriptor)
{
    weft_described described;
    if (describe(call, name, descriptor, &described)) {
        call->error = weft_fortran_refuse_section(call->entry, &described.section);
    }
    return described.section.base;
}

weft_fortran_data weft_retyped(weft_binding *call, const char *name, const void *descriptor,
                               int partitions, MPI_Count count, int type)
{
    weft_described described;
    const bool gaps = describe(call, name, descriptor, &described);
    weft_fortran_data data = {described.section.base, count, weft_handle_fromint(type)};
    if (gaps) {
        call->error = weft_fortran_retype(call->entry, &described.section, partitions, &data);
    }
    return data;
}

void weft_retyped_free(weft_fortran_data *data, int original)
{
    if (weft_handle_toint(data->type) != original) {
        PMPI_Type_free(&data->type);
    }
}

void *weft_copied(weft_binding *call, const char *name, const void *descriptor, bool written)
{
    weft_described described;
    if (!describe(call, name, descriptor, &described)) {
        return described.section.base;
    }
    call->error = weft_fortran_copy_in(call->entry, &described.section, written, &call->latest_copy,
                                       &call->copies);
    return call->latest_copy;
}

void weft_check_block(weft_binding *call, MPI_Count place, bool in_bytes, MPI_Count count, int type)
{
    const weft_fortran_block block = {place, in_bytes, count, weft_handle_fromint(type)};
    call->error = weft_fortran_check_block(call->entry, call->copies, block);
}

void weft_copies_back(weft_binding *call, MPI_Request request)
{
    if (call->copies) {
        const int error = weft_fortran_copy_out(call->entry, call->copies,
                                                call->error ? MPI_REQUEST_NULL : request);
        call->error = call->error ? call->error : error;
        call->copies = NULL;
    }
}
