/* Dynamic processes: the checks of what only a root reads. The work is in
 * src/comm/dynamic/dynamic.c. */
#include "api/processes.h"

#include "api/checks.h"
#include "api/communicators.h"
#include "api/names.h"
#include "api/work.h"
#include "coll/coll.h"
#include "runtime/names.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static weft_comm *parent;

int weft_parent_connect(void)
{
    WEFT_TRY(weft_comm_connect_to_parents(weft_world.job, &parent));
    if (!parent) {
        return MPI_SUCCESS;
    }
    uint32_t handle;
    WEFT_TRY(weft_handle_new(WEFT_KIND_COMM, parent, &handle));
    weft_publish_comm(handle, parent);
    return weft_name_set(&parent->object.name, "MPI_COMM_PARENT");
}

void weft_parent_forget(const weft_comm *comm)
{
    parent = comm == parent ? NULL : parent;
}

int weft_parent_leave(void)
{
    MPI_Comm handle;
    return parent ? weft_api_comm_free(parent, &handle) : MPI_SUCCESS;
}

int weft_api_comm_get_parent(MPI_Comm *handle)
{
    *handle = parent ? parent->object.handle : MPI_COMM_NULL;
    return MPI_SUCCESS;
}

/* The arguments of a spawn that only its root reads. */
typedef struct {
    int count;
    const char *const *commands;
    char **const *arguments;
    const int *processes;
    const MPI_Info *infos;
} spawn_arguments;

static int check_program(const spawn_arguments *wanted, int index, weft_program *program,
                         int *total)
{
    *program = (weft_program){
        .command = wanted->commands[index],
        .arguments = wanted->arguments ? wanted->arguments[index] : NULL,
        .processes = wanted->processes[index],
    };
    WEFT_TRY(weft_check_pointer("command", program->command));
    if (program->processes < 1 || program->processes > INT_MAX - *total) {
        return weft_fail(MPI_ERR_ARG,
                         "maxprocs is %d for \"%.200s\". Pass 1 or more, and at most %d in all.",
                         program->processes, program->command, INT_MAX);
    }
    *total += program->processes;
    weft_info *info = NULL;
    WEFT_TRY(weft_check_info("info", wanted->infos[index], &info));
    program->info = info;
    return MPI_SUCCESS;
}

/* Makes an array that the caller frees, and counts the processes. */
static int check_programs(const spawn_arguments *wanted, weft_program **programs, int *total)
{
    if (wanted->count < 1) {
        return weft_fail(MPI_ERR_ARG, "count is %d. Pass 1 or more commands.", wanted->count);
    }
    WEFT_TRY(weft_check_pointer("array_of_commands", wanted->commands));
    WEFT_TRY(weft_check_pointer("array_of_maxprocs", wanted->processes));
    WEFT_TRY(weft_check_pointer("array_of_info", wanted->infos));
    WEFT_TRY(WEFT_ALLOCATE(*programs, wanted->count));
    for (int index = 0; index < wanted->count; index++) {
        WEFT_TRY(check_program(wanted, index, &(*programs)[index], total));
    }
    return MPI_SUCCESS;
}

static int broadcast_total(int *total, int root, weft_comm *comm)
{
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, comm));
    weft_bcast(&plan, weft_bytes(total, sizeof *total), root);
    return weft_plan_finish(&plan);
}

static int spawn(const spawn_arguments *wanted, int root, weft_comm *comm, weft_comm **made,
                 int *codes)
{
    WEFT_TRY(weft_check_intracomm(comm));
    weft_program *programs = NULL;
    int total = 0;
    const int refusal =
        comm->rank == root ? check_programs(wanted, &programs, &total) : MPI_SUCCESS;
    total = refusal ? 0 : total;
    int error = broadcast_total(&total, root, comm);
    error = error ? error : weft_comm_spawn(programs, wanted->count, refusal, root, comm, made);
    free(programs);
    for (int index = 0; codes != MPI_ERRCODES_IGNORE && index < total; index++) {
        codes[index] = error ? weft_error_out(MPI_ERR_SPAWN) : MPI_SUCCESS;
    }
    return error;
}

int weft_api_comm_spawn(const char *command, char *arguments[], int processes, MPI_Info info,
                        int root, weft_comm *comm, weft_comm **made, int codes[])
{
    return spawn(&(spawn_arguments){1, &command, &arguments, &processes, &info}, root, comm, made,
                 codes);
}

int weft_api_comm_spawn_multiple(int count, char *commands[], char **arguments[],
                                 const int processes[], const MPI_Info infos[], int root,
                                 weft_comm *comm, weft_comm **made, int codes[])
{
    const spawn_arguments wanted = {count, (const char *const *)commands, arguments, processes,
                                    infos};
    return spawn(&wanted, root, comm, made, codes);
}

static int check_port(const char *port, MPI_Info handle, weft_info **info)
{
    WEFT_TRY(weft_check_pointer("port_name", port));
    return weft_check_info("info", handle, info);
}

int weft_api_comm_accept(const char *port, MPI_Info handle, int root, weft_comm *comm,
                         weft_comm **made)
{
    WEFT_TRY(weft_check_intracomm(comm));
    weft_info *info = NULL;
    const int refusal = comm->rank == root ? check_port(port, handle, &info) : MPI_SUCCESS;
    return weft_comm_accept(port, info, refusal, root, comm, made);
}

int weft_api_comm_connect(const char *port, MPI_Info handle, int root, weft_comm *comm,
                          weft_comm **made)
{
    WEFT_TRY(weft_check_intracomm(comm));
    weft_info *info = NULL;
    const int refusal = comm->rank == root ? check_port(port, handle, &info) : MPI_SUCCESS;
    return weft_comm_connect(port, info, refusal, root, comm, made);
}

int weft_api_comm_join(int fd, weft_comm **made)
{
    struct sockaddr_storage peer;
    if (getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) != 0) {
        return weft_fail(MPI_ERR_ARG, "fd is %d: %s. Pass a connected stream socket.", fd,
                         strerror(errno));
    }
    if (!weft_world.self) {
        return weft_fail(MPI_ERR_OTHER, "a session does not serve this call. Call MPI_Init first.");
    }
    return weft_comm_join(fd, weft_world.self, made);
}

int weft_api_publish_name(const char *service, const char *port)
{
    if (strlen(port) >= MPI_MAX_PORT_NAME) {
        return weft_fail(MPI_ERR_PORT, "port_name has %zu characters. Pass one from MPI_Open_port.",
                         strlen(port));
    }
    return weft_name_publish(service, port);
}
