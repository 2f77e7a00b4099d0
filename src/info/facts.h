/* What weft-info finds out about this machine. It starts no job and never loads the CUDA driver. */
#pragma once

#include "base/base.h"

enum {
    FACTS_PARTS = 6
};

/* Of `ucx_version` and `ucx_error`, one is NULL. The strings last as long as the process. */
typedef struct {
    const char *pmix;
    const char *ucx_version;
    const char *ucx_path;
    const char *ucx_error;
    bool has_rdma;
    size_t nvidia_devices;
    const char *topology_error; /* if it is not NULL, the fields below are not known */
    const char *allowed_cpus;   /* as in 0-3,8, or NULL */
    struct {
        const char *label;
        const char *key;
        int count;
    } parts[FACTS_PARTS];
} facts;

const facts *facts_find(void);

/* These print the facts, with those of the build and the settings, on stdout. */
void facts_print_text(const facts *found);
void facts_print_json(const facts *found);
