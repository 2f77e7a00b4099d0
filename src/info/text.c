/* weft-info's report for people. */
#include "base/error.h"
#include "base/settings.h"
#include "info/facts.h"

#include <stdarg.h>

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

static void print_build(const facts *found)
{
    printf("Weft " WEFT_VERSION "\n");
    line("MPI", "%d.%d, standard ABI %d.%d", MPI_VERSION, MPI_SUBVERSION, MPI_ABI_VERSION,
         MPI_ABI_SUBVERSION);
    if (*FORTRAN_COMPILER) {
        line("Fortran", "mpif.h, mpi and mpi_f08, for %s", FORTRAN_COMPILER);
    } else {
        line("Fortran", "no: this build has no bindings");
    }
    line("PMIx", "%s", found->pmix);
}

static void print_transports(const facts *found)
{
    printf("\nTransports:\n");
    line("On a host", "shared memory");
    if (found->ucx_version) {
        line("Between hosts", "UCX %s (%s)", found->ucx_version, found->ucx_path);
    } else {
        line("Between hosts", "none, since UCX cannot be loaded: %s", found->ucx_error);
    }
    line("RDMA devices", "%s", found->has_rdma ? "yes" : "none");
}

static void print_gpus(const facts *found)
{
    printf("\nGPU support:\n");
    if (WEFT_WITH_CUDA) {
        line("CUDA buffers", "yes, built with CUDA %s", CUDA_RELEASE);
        line("Kernels", "%s", GPU_CODE);
    } else {
        line("CUDA buffers", "no: this build has no CUDA support");
    }
    line("NVIDIA devices", "%zu in /dev", found->nvidia_devices);
}

static void print_topology(const facts *found)
{
    printf("\nTopology:\n");
    if (found->topology_error) {
        line("Unknown", "%s", found->topology_error);
        return;
    }
    for (int index = 0; index < FACTS_PARTS; index++) {
        line(found->parts[index].label, "%d", found->parts[index].count);
    }
    if (found->allowed_cpus) {
        line("Allowed CPUs", "%s", found->allowed_cpus);
    }
}

void facts_print_text(const facts *found)
{
    print_build(found);
    print_transports(found);
    print_gpus(found);
    print_topology(found);
    printf("\nSettings:\n");
    weft_settings_show(stdout);
}
