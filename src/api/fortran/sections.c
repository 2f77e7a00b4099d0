#include "api/fortran/sections.h"

#include "api/checks.h"
#include "datatype/constructors.h"
#include "datatype/layout.h"

#include <inttypes.h>
#include <stdlib.h>

ptrdiff_t weft_section_bytes(const weft_section *section)
{
    ptrdiff_t bytes = section->run;
    for (int i = 0; i < section->rank; i++) {
        bytes *= section->dimensions[i].count;
    }
    return bytes;
}

/* The type of a block, or NULL if it has no data or the call will refuse it. */
static weft_datatype *content_of(weft_fortran_block block)
{
    weft_datatype *type = weft_handle_object((uintptr_t)block.type, WEFT_KIND_DATATYPE);
    return type && type->committed && type->size > 0 && block.count > 0 ? type : NULL;
}

int weft_section_check_fit(const char *name, ptrdiff_t bytes, weft_fortran_block block)
{
    const weft_datatype *type = content_of(block);
    if (!type) {
        return MPI_SUCCESS;
    }
    const __int128 start = (__int128)block.place * (block.in_bytes ? 1 : type->extent);
    const __int128 to_last = (__int128)(block.count - 1) * type->extent;
    const __int128 low = start + type->true_lb + (to_last < 0 ? to_last : 0);
    const __int128 high = start + type->true_lb + type->true_extent + (to_last > 0 ? to_last : 0);
    return WEFT_REQUIRE(
        low >= 0 && high <= bytes,
        weft_fail(
            MPI_ERR_BUFFER,
            "%s is an array section of %td bytes, and %" PRId64
            " x %s from its byte %td reach beyond it. Pass a smaller count or a larger section.",
            name, bytes, block.count, type->name, (ptrdiff_t)start));
}

/* ---- Where each run holds whole elements: a few vectors, however long the section is. */

static bool fills_runs(const weft_section *section, const weft_datatype *type)
{
    return type->extent > 0 && section->run % type->extent == 0 && type->true_lb >= 0 &&
           type->true_lb + type->true_extent <= type->extent;
}

/* The first `count` elements of the section's first `rank` dimensions: the slices along the last of
 * them that are whole, and then the start of the next. */
static int first_elements(const weft_section *section, int rank, int64_t count, weft_datatype *type,
                          weft_datatype **made)
{
    if (rank == 0) {
        return weft_type_contiguous(count, type, made);
    }
    int64_t in_slice = section->run / type->extent;
    for (int i = 0; i < rank - 1; i++) {
        in_slice *= section->dimensions[i].count;
    }
    if (count <= in_slice) {
        return first_elements(section, rank - 1, count, type, made);
    }
    const int64_t whole = count / in_slice;
    const int64_t rest = count % in_slice;
    const ptrdiff_t stride = section->dimensions[rank - 1].stride;
    weft_datatype *slice;
    weft_datatype *parts[2];
    WEFT_TRY(first_elements(section, rank - 1, in_slice, type, &slice));
    int error = weft_type_create_hvector(whole, 1, stride, slice, rest ? &parts[0] : made);
    weft_datatype_release(slice);
    if (error || !rest) {
        return error;
    }
    error = first_elements(section, rank - 1, rest, type, &parts[1]);
    if (!error) {
        const int64_t places[] = {0, whole * stride};
        error = weft_type_create_struct(2, (const int64_t[]){1, 1}, places, parts, made);
        weft_datatype_release(parts[1]);
    }
    weft_datatype_release(parts[0]);
    return error;
}

/* ---- Any other type: a list of the pieces that its runs are cut into by the section's gaps. */

typedef struct {
    const weft_section *section;
    const weft_layout *layout;
    int64_t count;
    int64_t *lengths; /* NULL while the pieces are only counted */
    int64_t *places;
} pieces;

/* How far from the base the section has its byte `offset`. */
static ptrdiff_t place_of(const weft_section *section, ptrdiff_t offset)
{
    ptrdiff_t place = offset % section->run;
    ptrdiff_t index = offset / section->run;
    for (int i = 0; i < section->rank; i++) {
        place += index % section->dimensions[i].count * section->dimensions[i].stride;
        index /= section->dimensions[i].count;
    }
    return place;
}

static void list_run(pieces *list, ptrdiff_t offset, size_t bytes)
{
    const ptrdiff_t run = list->section->run;
    while (bytes > 0) {
        const size_t length = weft_min(bytes, run - offset % run);
        if (list->lengths) {
            list->lengths[list->count] = (int64_t)length;
            list->places[list->count] = place_of(list->section, offset);
        }
        list->count++;
        offset += (ptrdiff_t)length;
        bytes -= length;
    }
}

static void list_node(pieces *list, size_t name, ptrdiff_t offset)
{
    const weft_node *node = weft_layout_node(list->layout, name);
    if (node->kind == WEFT_NODE_RUN) {
        list_run(list, offset, node->size);
    }
    for (size_t i = 0; i < node->count; i++) {
        const size_t child = weft_node_is_mixed(node) ? weft_list_children(node)[i] : node->child;
        const ptrdiff_t step = node->kind == WEFT_NODE_LIST ? weft_list_displacements(node)[i]
                                                            : (ptrdiff_t)i * node->stride;
        list_node(list, child, offset + step);
    }
}

static void list_stream(pieces *list, size_t bytes)
{
    const weft_layout *layout = list->layout;
    list->count = 0;
    if (!layout->element) {
        list_run(list, layout->origin, bytes);
        return;
    }
    const size_t repeats = bytes / weft_layout_node(layout, layout->element)->size;
    for (size_t i = 0; i < repeats; i++) {
        list_node(list, layout->element, layout->origin + (ptrdiff_t)i * layout->stride);
    }
}

/* Accumulations and files need to know the basic type, so it is kept where there is only one. */
static weft_datatype *unit_of(const pieces *list, const weft_datatype *type)
{
    bool whole = type->uniform && type->uniform->dense;
    for (int64_t i = 0; whole && i < list->count; i++) {
        whole = list->lengths[i] % type->uniform->size == 0;
    }
    return whole ? type->uniform : weft_datatype_predefined(MPI_BYTE);
}

static int listed_elements(const weft_section *section, int64_t count, const weft_datatype *type,
                           weft_datatype **made)
{
    pieces list = {.section = section, .layout = type->layout};
    list_stream(&list, count * type->size);
    const size_t bytes = 2 * weft_max(list.count, 1) * sizeof(int64_t);
    if (!(list.lengths = malloc(bytes))) {
        return weft_fail_memory(bytes);
    }
    list.places = list.lengths + list.count;
    list_stream(&list, count * type->size);
    weft_datatype *unit = unit_of(&list, type);
    for (int64_t i = 0; i < list.count; i++) {
        list.lengths[i] /= (int64_t)unit->size;
    }
    const int error = weft_type_create_hindexed(list.count, list.lengths, list.places, unit, made);
    free(list.lengths);
    return error;
}

/* Releases the type if it fails. */
static int commit(weft_datatype *type)
{
    const int error = weft_datatype_commit(type);
    if (error) {
        weft_datatype_release(type);
    }
    return error;
}

int weft_section_type(const weft_section *section, int64_t count, weft_datatype *type,
                      weft_datatype **made)
{
    WEFT_TRY(fills_runs(section, type) ? first_elements(section, section->rank, count, type, made)
                                       : listed_elements(section, count, type, made));
    return commit(*made);
}

/* Replaces the first partition's type with one whose extent leads to the next partition. Only whole
 * slices along the last dimension are all alike. */
static int repeat_partition(const weft_section *section, int partitions, __int128 step,
                            weft_datatype **type)
{
    const ptrdiff_t slices = section->dimensions[section->rank - 1].count;
    const ptrdiff_t stride = section->dimensions[section->rank - 1].stride;
    const ptrdiff_t slice = weft_section_bytes(section) / slices;
    weft_datatype *first = *type;
    int error = WEFT_REQUIRE(step > 0 && step % slice == 0,
                             weft_fail(MPI_ERR_BUFFER,
                                       "%s is an array section whose gaps differ between the %d "
                                       "partitions. Give each a multiple of %td bytes.",
                                       section->name, partitions, slice));
    if (!error) {
        error = weft_type_create_resized(first, 0, (ptrdiff_t)(step / slice) * stride, type);
    }
    weft_datatype_release(first);
    return error ? error : commit(*type);
}

/* A file may convert its data, which it cannot do with bare bytes. */
static int check_convertible(const weft_section *section, const weft_datatype *type)
{
    const weft_datatype *basic = type->uniform;
    return WEFT_REQUIRE(fills_runs(section, type) || (basic && fills_runs(section, basic)),
                        weft_fail(MPI_ERR_BUFFER,
                                  "%s is an array section whose gaps divide a %s of mixed types. "
                                  "Pass a contiguous array.",
                                  section->name, type->name));
}

static int retype(const void *owner, const weft_section *section, int partitions,
                  weft_fortran_data *data)
{
    weft_fortran_block all = {.type = data->type};
    const bool too_many = __builtin_mul_overflow(data->count, partitions, &all.count);
    weft_datatype *type = too_many || partitions < 1 ? NULL : content_of(all);
    if (!type) {
        return MPI_SUCCESS;
    }
    WEFT_TRY(weft_section_check_fit(section->name, weft_section_bytes(section), all));
    if (weft_handle_object((uintptr_t)owner, WEFT_KIND_FILE)) {
        WEFT_TRY(check_convertible(section, type));
    }
    weft_datatype *made;
    WEFT_TRY(weft_section_type(section, data->count, type, &made));
    if (partitions > 1) {
        WEFT_TRY(
            repeat_partition(section, partitions, (__int128)data->count * type->extent, &made));
    }
    uint32_t handle;
    const int error = weft_handle_new(WEFT_KIND_DATATYPE, made, &handle);
    if (error) {
        weft_datatype_release(made);
        return error;
    }
    data->count = 1;
    data->type = weft_publish_datatype(handle, made);
    return MPI_SUCCESS;
}

int weft_fortran_retype(weft_fortran_entry entry, const weft_section *section, int partitions,
                        weft_fortran_data *data)
{
    const int error = weft_enter(entry.name);
    return weft_leave_fortran(entry,
                              error ? error : retype(entry.owner, section, partitions, data));
}

int weft_fortran_refuse_section(weft_fortran_entry entry, const weft_section *section)
{
    int error = weft_enter(entry.name);
    if (!error) {
        error = weft_fail(MPI_ERR_BUFFER,
                          "%s is an array section with gaps. Pass a contiguous array to this call.",
                          section->name);
    }
    return weft_leave_fortran(entry, error);
}
