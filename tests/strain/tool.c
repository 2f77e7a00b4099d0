/* tool URI COMMAND...: a PMIx tool that does not know a job's secret, and asks for a spawn. */
#include <pmix_tool.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    pmix_info_t server[] = {
        {.key = PMIX_SERVER_URI, .value = {PMIX_STRING, {.string = argv[1]}}},
        {.key = PMIX_TOOL_NSPACE, .value = {PMIX_STRING, {.string = "stranger"}}},
        {.key = PMIX_TOOL_RANK, .value = {PMIX_PROC_RANK, {.rank = 0}}},
    };
    if (argc > 2 && PMIx_tool_init(&(pmix_proc_t){0}, server, 3) == PMIX_SUCCESS) {
        const pmix_app_t command = {.cmd = argv[2], .argv = argv + 2, .cwd = "/", .maxprocs = 1};
        printf("admitted, and spawning gives %d\n", PMIx_Spawn(NULL, 0, &command, 1, NULL));
    }
    return 0;
}
