/* Datatypes: what the constructors make, and how their data is packed.
 *
 * The *packed stream* of an array of elements is their data bytes in type-map order, with no gaps.
 * It has no end: element i begins at byte i * size of the stream and at address base + i * extent.
 */
#pragma once

#include "base/list.h"
#include "datatype/description.h"
#include "object/handle.h"

typedef struct weft_layout weft_layout;

typedef struct weft_datatype {
    size_t size; /* data bytes in one element */
    ptrdiff_t lb;
    ptrdiff_t extent;
    ptrdiff_t true_lb;
    ptrdiff_t true_extent;
    bool committed;
    bool dense;      /* the packed stream is the memory from base + true_lb on, for any count */
    bool single_run; /* once committed: as `dense`, but for one element only */
    bool predefined;
    size_t references;   /* a predefined type is never freed, whatever this says */
    MPI_Datatype handle; /* what a user operation is told; src/api sets it for derived types */
    const char *name; /* "MPI_INT", or for a derived type its constructor, as "MPI_Type_vector" */
    char *label;      /* what MPI_Type_set_name gave it, or NULL */
    weft_layout *layout; /* once committed */
    uint64_t serial; /* of a derived type's layout: no other, past or present, has this number */

    weft_list attributes; /* src/api keeps them, and deletes them with the last handle */

    weft_type_family family; /* which operations the standard allows on a predefined type */
    weft_number number;      /* how they compute with it */

    /* The named predefined type that all of its data is of, or NULL if there are several or none.
     */
    struct weft_datatype *uniform;

    size_t elements;      /* the basic ones among `size` */
    size_t external_size; /* what `size` comes to in external32 */

    bool lb_marked; /* the bound comes from a marker, which outer types inherit */
    bool ub_marked;
    int depth;        /* levels of derived types, this one included */
    size_t alignment; /* the strictest among the predefined types inside */
    weft_type_arguments arguments;
    weft_type_blocks blocks;
    struct weft_datatype *helper;   /* an array's rows and planes, which the user never sees */
    struct weft_datatype *original; /* of a copy, which borrows its description */

    /* What the commit with this serial number made of the type, so that it visits a type once. */
    uint64_t visited_by;
    weft_piece piece;
} weft_datatype;

/* Constructors refuse to nest deeper, which bounds every recursion over a type or its layout. */
#define WEFT_MAX_TYPE_DEPTH 1024

/* Makes the predefined types ready. May be called more than once. */
void weft_datatypes_start(void);

/* The handles of predefined types run from MPI_DATATYPE_NULL up to here. */
#define WEFT_LAST_PREDEFINED_DATATYPE ((uintptr_t)WEFT_PREDEFINED_HANDLES - 1)

enum {
    WEFT_DATATYPE_SLOTS = WEFT_PREDEFINED_HANDLES - 512
};

extern weft_datatype *weft_predefined_datatypes[WEFT_DATATYPE_SLOTS];

static inline size_t weft_datatype_slot(MPI_Datatype handle)
{
    return (uintptr_t)handle - (uintptr_t)MPI_DATATYPE_NULL;
}

/* The predefined type with this handle, or NULL. */
static inline weft_datatype *weft_datatype_predefined(MPI_Datatype handle)
{
    const size_t slot = weft_datatype_slot(handle);
    return slot < WEFT_DATATYPE_SLOTS ? weft_predefined_datatypes[slot] : NULL;
}

void weft_datatype_destroy(weft_datatype *type);

static inline void weft_datatype_retain(weft_datatype *type)
{
    type->references++;
}

static inline void weft_datatype_release(weft_datatype *type)
{
    if (--type->references == 0 && !type->predefined) {
        weft_datatype_destroy(type);
    }
}

/* Compiles the layout. Does nothing to a type that is committed already. Two commits must not run
 * at once, even of different types. */
int weft_datatype_commit(weft_datatype *type);

/* Makes a type that has nothing but room for a layout of `bytes`, which the caller fills with a
 * copy of another process's. It is good for packing and unpacking. */
int weft_datatype_of_layout(size_t bytes, weft_datatype **made);

/* Copies bytes [offset, offset + length) of the packed stream of the elements at `base` to `out`.
 * The range may begin and end inside an element. */
void weft_pack(const weft_layout *layout, const void *base, size_t offset, size_t length,
               void *out);

/* The reverse of weft_pack. Writes nothing in the layout's gaps. */
void weft_unpack(const weft_layout *layout, void *base, size_t offset, size_t length,
                 const void *in);
