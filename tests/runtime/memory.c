/* Each test lays out a process's files and its control groups as Linux would, in a folder. */
#include "runtime/memory.h"

#include "support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[32];

static void enter_folder(void)
{
    snprintf(folder, sizeof folder, "/tmp/weft-groups-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(folder));
    ck_assert_int_eq(chdir(folder), 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    ck_assert_int_eq(nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}

/* Adds to a file, and makes the folders that lead to it. */
static void append(const char *path, const char *text)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        char *parent = strndup(path, slash - path);
        mkdir(parent, 0700);
        free(parent);
    }
    FILE *file = fopen(path, "a");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    fclose(file);
}

static void mount(const char *root, const char *point, const char *type, const char *options)
{
    char line[512];
    snprintf(line, sizeof line, "40 36 0:36 %s %s/%s rw,relatime shared:9 - %s cgroup %s\n", root,
             folder, point, type, options);
    append("mountinfo", line);
}

static void limit_v1(const char *group, size_t least_of_all_above)
{
    char path[256];
    char text[256];
    snprintf(path, sizeof path, "%s/memory.stat", group);
    snprintf(text, sizeof text,
             "cache 4096\nhierarchical_memory_limit %zu\nhierarchical_memsw_limit 99999\n",
             least_of_all_above);
    append(path, text);
}

START_TEST(without_control_groups_there_is_no_limit)
{
    ck_assert_uint_eq(weft_memory_limit(folder), SIZE_MAX);
    append("cgroup", "4:memory:/job\n0::/job\n");
    ck_assert_uint_eq(weft_memory_limit(folder), SIZE_MAX);
    append("mountinfo", "\n1 - cgroup \n - cgroup memory\n1 2 3 \\ \\0 - cgroup cgroup memory");
    ck_assert_uint_eq(weft_memory_limit(folder), SIZE_MAX);
}

START_TEST(v2_takes_the_least_limit_of_the_groups_above)
{
    append("cgroup", "0::/slurmstepd.scope/job_7/step_0/user/task_0\n");
    mount("/", "v2", "cgroup2", "rw,nsdelegate");
    append("v2/slurmstepd.scope/job_7/step_0/user/task_0/memory.max", "max\n");
    ck_assert_uint_eq(weft_memory_limit(folder), SIZE_MAX);
    append("v2/slurmstepd.scope/job_7/step_0/user/memory.max", "3000\n");
    append("v2/slurmstepd.scope/job_7/memory.max", "2000\n");
    append("v2/slurmstepd.scope/memory.max", "4000\n");
    append("v2/slurmstepd.scope/job_8/memory.max", "1000\n");
    ck_assert_uint_eq(weft_memory_limit(folder), 2000);
}

START_TEST(v1_is_read_in_slurms_layout_beside_an_empty_v2)
{
    append("cgroup", "9:name=memory:/other\n5:cpu,cpuacct:/other\n"
                     "4:memory:/slurm/uid_5/job_7/step_0/task_0\n0::/other\n");
    mount("/", "unified", "cgroup2", "rw");
    mount("/", "cpu", "cgroup", "rw,cpu,cpuacct");
    mount("/", "memory", "cgroup", "rw,memory");
    limit_v1("memory/slurm/uid_5/job_7/step_0/task_0", 6000000000);
    limit_v1("memory/other", 1000);
    limit_v1("cpu/slurm/uid_5/job_7/step_0/task_0", 1000);
    ck_assert_uint_eq(weft_memory_limit(folder), 6000000000);
}

START_TEST(v2_is_read_where_v1_has_only_other_controllers)
{
    append("cgroup", "1:net_cls:/\n0::/job\n");
    mount("/", "net_cls", "cgroup", "rw,net_cls");
    mount("/", "unified", "cgroup2", "rw");
    append("unified/job/memory.max", "2000\n");
    ck_assert_uint_eq(weft_memory_limit(folder), 2000);
}

START_TEST(v1_is_read_where_a_container_has_only_its_own_group)
{
    append("cgroup", "3:cpuset,memory:/docker/abc\n");
    mount("/docker/ab", "other", "cgroup", "rw,cpuset,memory");
    mount("/docker/abc", "own", "cgroup", "rw,cpuset,memory");
    limit_v1("otherc", 1000);
    limit_v1("own", 2000);
    ck_assert_uint_eq(weft_memory_limit(folder), 2000);
}

START_TEST(v2_is_read_where_a_container_has_only_its_own_part)
{
    append("cgroup", _i ? "0::/pod/job\n" : "0::/\n");
    mount(_i ? "/pod" : "/", "own", "cgroup2", "rw");
    append("own/memory.max", "2000\n");
    append("own/pod/memory.max", "1000\n");
    ck_assert_uint_eq(weft_memory_limit(folder), 2000);
}

START_TEST(odd_names_are_found_after_many_other_mounts)
{
    append("cgroup", "4:memory:/a\\x2db.scope/c:d\n");
    for (int other = 0; other < 500; other++) {
        mount("/", "scratch", "tmpfs", "rw,memory");
    }
    mount("/a\\134x2db.scope", "my\\040groups", "cgroup", "rw,memory");
    limit_v1("my groups/c:d", 2000);
    ck_assert_uint_eq(weft_memory_limit(folder), 2000);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_folder, remove_folder);
    tcase_add_test(tests, without_control_groups_there_is_no_limit);
    tcase_add_test(tests, v2_takes_the_least_limit_of_the_groups_above);
    tcase_add_test(tests, v1_is_read_in_slurms_layout_beside_an_empty_v2);
    tcase_add_test(tests, v2_is_read_where_v1_has_only_other_controllers);
    tcase_add_test(tests, v1_is_read_where_a_container_has_only_its_own_group);
    tcase_add_loop_test(tests, v2_is_read_where_a_container_has_only_its_own_part, 0, 2);
    tcase_add_test(tests, odd_names_are_found_after_many_other_mounts);
}
