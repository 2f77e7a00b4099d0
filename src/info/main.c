/* weft-info: what this Weft can do, on this machine and in this environment. It starts no job and
 * never loads the CUDA driver. */
#include "base/error.h"
#include "base/settings.h"
#include "cuda/loader.h"
#include "runtime/hardware.h"
#include "transport/ucx/library.h"
#include "transport/ucx/pinning.h"

#include <dlfcn.h>
#include <glob.h>
#include <hwloc.h>
#include <pmix.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USAGE "Usage: weft-info [--help | --version]\n"

enum {
    STATUS_USAGE = 2
};

static void line(const char *label, const char *format, ...) __attribute__((format(printf, 2, 3)));
static void line(const char *label, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    printf("  %-18s", label);
    vprintf(format, values);
    printf("\n");
    va_end(values);
}

static size_t count_files(const char *pattern)
{
    glob_t files;
    const size_t count = glob(pattern, 0, NULL, &files) == 0 ? files.gl_pathc : 0;
    globfree(&files);
    return count;
}

static void print_build(void)
{
    line("MPI", "%d.%d, standard ABI %d.%d", MPI_VERSION, MPI_SUBVERSION, MPI_ABI_VERSION,
         MPI_ABI_SUBVERSION);
    if (*FORTRAN_COMPILER) {
        line("Fortran", "mpif.h, mpi and mpi_f08, for %s", FORTRAN_COMPILER);
    } else {
        line("Fortran", "no: this build has no bindings");
    }
    line("PMIx", "%s", PMIx_Get_version());
}

/* UCX loads its CUDA modules only when it is started, and here it is not. */
static void print_transports(void)
{
    printf("\nTransports:\n");
    line("On a host", "shared memory");
    void *library = dlopen(WEFT_UCX_LIBRARY, RTLD_NOW);
    const char *(*version)(void) = library ? dlsym(library, "ucp_get_version_string") : NULL;
    Dl_info place;
    if (version && dladdr(version, &place)) {
        line("Between hosts", "UCX %s (%s)", version(), place.dli_fname);
    } else {
        line("Between hosts", "none, since UCX cannot be loaded: %s", dlerror());
    }
    line("RDMA devices", "%s", weft_has_rdma() ? "yes" : "none");
}

static void print_gpus(void)
{
    printf("\nGPU support:\n");
    if (WEFT_WITH_CUDA) {
        line("CUDA buffers", "yes, built with CUDA %s", CUDA_RELEASE);
        line("Kernels", "%s", GPU_CODE);
    } else {
        line("CUDA buffers", "no: this build has no CUDA support");
    }
    line("NVIDIA devices", "%zu in /dev", count_files("/dev/nvidia[0-9]*"));
}

static void print_parts(hwloc_topology_t topology)
{
    static const struct {
        const char *label;
        hwloc_obj_type_t type;
    } parts[] = {
        {"Sockets", HWLOC_OBJ_PACKAGE},   {"NUMA nodes", HWLOC_OBJ_NUMANODE},
        {"L3 caches", HWLOC_OBJ_L3CACHE}, {"L2 caches", HWLOC_OBJ_L2CACHE},
        {"Cores", HWLOC_OBJ_CORE},        {"Hardware threads", HWLOC_OBJ_PU},
    };
    for (size_t index = 0; index < weft_length_of(parts); index++) {
        line(parts[index].label, "%d", hwloc_get_nbobjs_by_type(topology, parts[index].type));
    }
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    char *list;
    if (allowed && hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD) == 0 &&
        hwloc_bitmap_list_asprintf(&list, allowed) >= 0) {
        line("Allowed CPUs", "%s", list);
        free(list);
    }
    hwloc_bitmap_free(allowed);
}

static void print_topology(void)
{
    printf("\nTopology:\n");
    hwloc_topology_t topology;
    const int error = weft_hardware_load(&topology);
    if (error) {
        line("Unknown", "%s", weft_error_message(error));
        return;
    }
    print_parts(topology);
    hwloc_topology_destroy(topology);
}

/* Returns the status with which mpirun would meet these settings. */
static int print_settings(void)
{
    printf("\nSettings:\n");
    weft_settings_show(stdout);
    fflush(stdout);
    weft_settings_warn(environ);
    const int error = weft_settings_load();
    if (error) {
        fprintf(stderr, "weft-info: %s\n", weft_error_message(error));
    }
    return error ? STATUS_USAGE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const char *flag = argc > 1 ? argv[1] : NULL;
    if (flag && (strcmp(flag, "--help") == 0 || strcmp(flag, "-h") == 0)) {
        printf(USAGE
               "\nPrints Weft's version, transports and GPU support, this machine's topology, "
               "and the settings.\n");
        return EXIT_SUCCESS;
    }
    if (flag && strcmp(flag, "--version") != 0) {
        fprintf(stderr, "weft-info: \"%s\" is not known. " USAGE, flag);
        return STATUS_USAGE;
    }
    printf("Weft " WEFT_VERSION "\n");
    if (flag) {
        return EXIT_SUCCESS;
    }
    print_build();
    print_transports();
    print_gpus();
    print_topology();
    return print_settings();
}
