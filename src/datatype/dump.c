#include "datatype/dump.h"

#include "base/plain.h"
#include "datatype/constructors.h"
#include "datatype/derived.h"
#include "datatype/layout.h"
#include "datatype/runs.h"
#include "object/abi.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_LINES = 24,  /* of a tree */
    MOST_ENTRIES = 8, /* of an array or a list */
    COLUMNS = 64,
    MOST_CELLS = 4 * COLUMNS,
    MOST_RUNS = 1 << 22, /* that are drawn */
};

typedef struct {
    FILE *out;
    int lines;
} tree;

/* Indents a new line, unless the tree is full. */
static bool begin_line(tree *page, int depth)
{
    if (page->lines++ == MOST_LINES) {
        fputs("  ...\n", page->out);
    }
    return page->lines <= MOST_LINES && fprintf(page->out, "%*s", 2 * depth, "") >= 0;
}

static void note_rest(tree *page, int depth, size_t count)
{
    if (count > MOST_ENTRIES && begin_line(page, depth)) {
        fprintf(page->out, "and %zu more\n", count - MOST_ENTRIES);
    }
}

/* As it was built */

static void print_value(FILE *out, const char *parameter, int64_t value)
{
    const struct {
        const char *parameter;
        int64_t value;
        const char *word;
    } constants[] = {
        {"order", MPI_ORDER_C, "C"},
        {"order", MPI_ORDER_FORTRAN, "FORTRAN"},
        {"distribs", MPI_DISTRIBUTE_NONE, "NONE"},
        {"distribs", MPI_DISTRIBUTE_BLOCK, "BLOCK"},
        {"distribs", MPI_DISTRIBUTE_CYCLIC, "CYCLIC"},
        {"dargs", weft_program_abi.default_darg, "DFLT_DARG"},
    };
    for (size_t index = 0; index < weft_length_of(constants); index++) {
        if (constants[index].value == value && strcmp(constants[index].parameter, parameter) == 0) {
            fputs(constants[index].word, out);
            return;
        }
    }
    fprintf(out, "%" PRId64, value);
}

static void print_array(FILE *out, const char *parameter, const int64_t *values, size_t count)
{
    fputc('{', out);
    for (size_t index = 0; index < weft_min(count, MOST_ENTRIES); index++) {
        fputs(index ? ", " : "", out);
        print_value(out, parameter, values[index]);
    }
    fputs(count > MOST_ENTRIES ? ", ...}" : "}", out);
}

static void print_arguments(FILE *out, const weft_type_arguments *arguments)
{
    weft_phrase names = weft_phrase_of("%s", weft_constructors[arguments->combiner].parameters);
    const int64_t *next = arguments->integers;
    size_t length = 0;
    char *rest = names.text;
    for (char *name; (name = strtok_r(rest, " ", &rest));) {
        const bool is_array = strchr(name, '[');
        name[strcspn(name, "[")] = '\0';
        fprintf(out, "%s%s ", name == names.text ? "(" : ", ", name);
        if (is_array) {
            print_array(out, name, next, length);
        } else {
            print_value(out, name, *next);
        }
        length = strcmp(name, "count") == 0 || strcmp(name, "ndims") == 0 ? (size_t)*next : length;
        next += is_array ? length : 1;
    }
    fputs(names.text[0] ? ")" : "", out);
}

static void print_name(FILE *out, const weft_datatype *type)
{
    if (type->label && *type->label) {
        fprintf(out, "\"%s\", ", weft_plain(type->label).text);
    }
    fputs(type->name, out);
}

static void print_description(tree *page, const weft_datatype *type, int depth)
{
    if (!begin_line(page, depth)) {
        return;
    }
    const weft_type_arguments *arguments = &type->arguments;
    print_name(page->out, type);
    print_arguments(page->out, arguments);
    fputs(arguments->type_count > 0 ? " of\n" : "\n", page->out);
    for (size_t index = 0; index < weft_min(arguments->type_count, MOST_ENTRIES); index++) {
        print_description(page, arguments->types[index], depth + 1);
    }
    note_rest(page, depth + 1, arguments->type_count);
}

/* As it was compiled */

static void print_node(tree *page, const weft_layout *layout, const weft_node *node, ptrdiff_t at,
                       int depth)
{
    if (!begin_line(page, depth)) {
        return;
    }
    fprintf(page->out, depth == 1 ? "at %td: " : "at %+td: ", at);
    if (node->kind == WEFT_NODE_RUN) {
        fprintf(page->out, "a run of %zu bytes\n", node->size);
    } else if (node->kind == WEFT_NODE_STRIDE) {
        fprintf(page->out, "%zu times, %td bytes apart\n", node->count, node->stride);
        print_node(page, layout, weft_node_entry(layout, node, 0), 0, depth + 1);
    } else {
        fprintf(page->out, "a list of %zu\n", node->count);
        for (size_t index = 0; index < weft_min(node->count, MOST_ENTRIES); index++) {
            print_node(page, layout, weft_node_entry(layout, node, index),
                       weft_list_displacements(node)[index], depth + 1);
        }
        note_rest(page, depth + 1, node->count);
    }
}

static void print_layout(FILE *out, const weft_datatype *type)
{
    const weft_layout *layout = type->layout;
    weft_node whole = {.kind = WEFT_NODE_RUN, .size = type->size};
    const weft_node *top = layout->element ? weft_layout_node(layout, layout->element) : &whole;
    if (top->size < type->size) { /* The type's own outermost stride has become the layout's. */
        whole = (weft_node){.kind = WEFT_NODE_STRIDE,
                            .count = type->size / top->size,
                            .stride = layout->stride,
                            .child = layout->element};
        top = &whole;
    }
    print_node(&(tree){out, 0}, layout, top, layout->origin, 1);
}

/* The picture. Its places are unsigned, since its two ends may be further apart than 2^63. */

typedef struct {
    ptrdiff_t start;
    size_t length;
    size_t scale; /* bytes a cell */
    size_t covered[MOST_CELLS];
} picture;

static void cover(picture *image, size_t place, size_t length)
{
    while (length > 0) {
        const size_t part = weft_min(length, image->scale - place % image->scale);
        image->covered[place / image->scale] += part;
        place += part;
        length -= part;
    }
}

/* Returns whether it has drawn all of the type. */
static bool draw(picture *image, const weft_datatype *type)
{
    weft_run_walk run = weft_walk_runs(type->layout, NULL, 0, type->size);
    for (int count = 0; weft_next_run(&run) && count < MOST_RUNS; count++) {
        cover(image, run.start - (size_t)image->start, run.length);
    }
    return run.offset == type->size;
}

static char mark_of(const picture *image, size_t cell)
{
    const size_t bytes = weft_min(image->scale, image->length - cell * image->scale);
    const size_t covered = image->covered[cell];
    return ".+#*"[(covered > 0) + (covered >= bytes) + (covered > bytes)];
}

static void print_picture(FILE *out, const weft_datatype *type)
{
    const ptrdiff_t ub = type->lb + type->extent;
    picture image = {.start = MIN(type->true_lb, MIN(type->lb, ub)), .scale = 1};
    const ptrdiff_t end = MAX(type->true_lb + type->true_extent, MAX(type->lb, ub));
    image.length = (size_t)end - (size_t)image.start;
    while ((image.length - 1) / image.scale >= MOST_CELLS) {
        image.scale *= 2;
    }
    const bool whole = draw(&image, type);
    fprintf(out, "Its bytes, %zu to a mark (# data, + some, . none, * overlap):\n", image.scale);
    const size_t cells = (image.length - 1) / image.scale + 1;
    for (size_t row = 0; row < cells; row += COLUMNS) {
        fprintf(out, "%8td  ", (ptrdiff_t)((size_t)image.start + row * image.scale));
        for (size_t cell = row; cell < weft_min(row + COLUMNS, cells); cell++) {
            fputc(mark_of(&image, cell), out);
        }
        fputc('\n', out);
    }
    if (!whole) {
        fprintf(out, "Only its first %d runs are drawn.\n", MOST_RUNS);
    }
}

int weft_datatype_dump(weft_datatype *type, FILE *out)
{
    weft_datatype *compiled = type;
    WEFT_TRY(type->committed ? MPI_SUCCESS : weft_type_copy(type, &compiled));
    const int error = weft_datatype_commit(compiled);
    if (!error) {
        print_name(out, type);
        fprintf(out, "%s: size %zu, extent %td, bounds [%td, %td), true bounds [%td, %td)\n",
                type->committed ? "" : ", not committed", type->size, type->extent, type->lb,
                type->lb + type->extent, type->true_lb, type->true_lb + type->true_extent);
        fputs("Built as:\n", out);
        print_description(&(tree){out, 0}, type, 1);
    }
    if (!error && type->size > 0) {
        fputs("Compiled to:\n", out);
        print_layout(out, compiled);
        print_picture(out, compiled);
    }
    if (compiled != type) {
        weft_datatype_release(compiled);
    }
    return error;
}
