/* weft-info's report for programs. docs/reference/weft-info.md lists its keys. */
#include "base/error.h"
#include "base/settings.h"
#include "info/facts.h"

static int depth;
static bool has_members; /* whether the innermost open object has any yet */

/* The length of the UTF-8 character that begins there, or 0 if none does. */
static int character_length(const unsigned char *text)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80) {
        return 1;
    }
    const int length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
    unsigned code = *text & (0x7fU >> length);
    for (int index = 1; index < length; index++) {
        if ((text[index] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[index] & 0x3f);
    }
    const bool is_surrogate = code >= 0xd800 && code < 0xe000;
    const bool in_range = code >= least[length] && code <= 0x10ffff && !is_surrogate;
    return *text >= 0xc0 && *text < 0xf8 && in_range ? length : 0;
}

/* JSON must be UTF-8, which paths and variables need not be. */
static void print_string(const char *text)
{
    putchar('"');
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        const int length = character_length(next);
        if (length == 0 || *next < ' ') {
            printf("\\u%04x", length == 0 ? 0xfffd : *next);
        } else {
            printf("%s%.*s", *next == '"' || *next == '\\' ? "\\" : "", length, (const char *)next);
        }
        next += length == 0 ? 1 : length;
    }
    putchar('"');
}

static void begin_member(const char *key)
{
    printf("%s\n%*s\"%s\": ", has_members ? "," : "", 2 * depth, "", key);
    has_members = true;
}

/* The outermost object has no key. */
static void begin_object(const char *key)
{
    if (key) {
        begin_member(key);
    }
    putchar('{');
    depth++;
    has_members = false;
}

static void end_object(void)
{
    depth--;
    printf("\n%*s}", 2 * depth, "");
    has_members = true;
}

/* NULL and the empty string are null. */
static void string(const char *key, const char *value)
{
    begin_member(key);
    if (value && *value) {
        print_string(value);
    } else {
        printf("null");
    }
}

static void number(const char *key, long value)
{
    begin_member(key);
    printf("%ld", value);
}

static void boolean(const char *key, bool value)
{
    begin_member(key);
    printf("%s", value ? "true" : "false");
}

static void version(const char *key, int major, int minor)
{
    begin_member(key);
    printf("\"%d.%d\"", major, minor);
}

static void print_network(const facts *found)
{
    begin_object("ucx");
    string("version", found->ucx_version);
    string("path", found->ucx_path);
    string("error", found->ucx_error);
    end_object();
    boolean("rdma", found->has_rdma);
}

static void print_gpus(const facts *found)
{
    begin_object("cuda");
    boolean("supported", WEFT_WITH_CUDA);
    string("version", WEFT_WITH_CUDA ? CUDA_RELEASE : NULL);
    string("kernels", WEFT_WITH_CUDA ? GPU_CODE : NULL);
    number("devices", (long)found->nvidia_devices);
    end_object();
}

static void print_topology(const facts *found)
{
    begin_object("topology");
    for (int index = 0; index < FACTS_PARTS && !found->topology_error; index++) {
        number(found->parts[index].key, found->parts[index].count);
    }
    string("allowed_cpus", found->allowed_cpus);
    string("error", found->topology_error);
    end_object();
}

static void print_settings(void)
{
    begin_object("settings");
    for (int index = 0; index < weft_setting_count(); index++) {
        const weft_setting *row = weft_setting_at(index);
        const char *given = weft_setting_given(row);
        begin_object(row->name);
        string("value", given ? given : row->initial);
        string("default", row->initial);
        string("help", row->help);
        end_object();
    }
    end_object();
}

void facts_print_json(const facts *found)
{
    begin_object(NULL);
    string("version", WEFT_VERSION);
    version("mpi", MPI_VERSION, MPI_SUBVERSION);
    version("standard_abi", MPI_ABI_VERSION, MPI_ABI_SUBVERSION);
    string("fortran", FORTRAN_COMPILER);
    string("pmix", found->pmix);
    print_network(found);
    print_gpus(found);
    print_topology(found);
    print_settings();
    end_object();
    putchar('\n');
}
