/* Mutated settings, command lines, host files and rank files are either understood or refused with
 * a message.
 */
#include "base/error.h"
#include "base/settings.h"
#include "fuzz/mutations.h"
#include "launcher/command.h"
#include "launcher/options.h"
#include "launcher/quit.h"
#include "launcher/remote/rank_file.h"
#include "support/length.h"
#include "support/unit.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

START_TEST(a_setting_is_in_its_range_or_is_named)
{
    static const char *const samples[] = {"64K", "1", "auto", "Long", "pack,cuda", "USR1", NULL};
    uint64_t seed = 1;
    int accepted = 0;
    for (int round = 0; round < quick_or_long(20000, 400000); round++) {
        const weft_setting *row = weft_setting_at(round % weft_setting_count());
        char text[MUTATED_ROOM];
        mutate(&seed, samples, text);
        const int error = row->value ? weft_setting_change(row, text) : MPI_SUCCESS;
        if (error) {
            ck_assert_msg(strstr(weft_error_message(error), row->name), "%s", text);
        } else if (row->value && !row->words) {
            ck_assert_msg(*row->value >= row->least && *row->value <= row->most, "%s", text);
            accepted++;
        }
    }
    ck_assert_int_gt(accepted, 0);
}
END_TEST

/* These parsers exit when they refuse, so each text gets a process. */
static void fuzz_in_children(const char *const *samples, void (*parse)(char *text))
{
    uint64_t seed = 2;
    int outcomes[STATUS_USAGE + 1] = {0};
    const int errors = memfd_create("errors", 0);
    for (int round = 0; round < quick_or_long(500, 10000); round++) {
        char text[MUTATED_ROOM];
        mutate(&seed, samples, text);
        ck_assert(ftruncate(errors, 0) == 0 && lseek(errors, 0, SEEK_SET) == 0);
        const pid_t child = fork();
        if (child == 0) {
            dup2(errors, STDERR_FILENO);
            parse(text);
            _exit(EXIT_SUCCESS);
        }
        int status;
        char message[256] = "";
        ck_assert(waitpid(child, &status, 0) == child && pread(errors, message, 255, 0) >= 0);
        const bool refused = status == W_EXITCODE(STATUS_USAGE, 0) && strstr(message, "mpirun: ");
        ck_assert_msg(status == 0 || refused, "%d for \"%s\": %s", status, text, message);
        outcomes[WEXITSTATUS(status)]++;
    }
    ck_assert(outcomes[EXIT_SUCCESS] > 0 && outcomes[STATUS_USAGE] > 0);
}

static void require_sound(const host_list *list)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    int slots = 0;
    for (const host *entry = list->hosts; entry < list->hosts + list->count; entry++) {
        if (entry->slots < 1 || entry->name[strspn(entry->name, plain)] || *entry->name == '-') {
            abort();
        }
        slots += entry->slots;
    }
    if (slots != list->slots || slots < 1 || slots > MOST_RANKS_ON_HOSTS) {
        abort();
    }
}

static void parse_host_file(char *text)
{
    host_list list = {0};
    const int file = memfd_create("hosts", 0);
    dprintf(file, "%s", text);
    hosts_read_file(&list, format_text("/proc/self/fd/%d", file));
    require_sound(&list);
}

START_TEST(a_host_file_gives_plain_names_or_a_message)
{
    static const char *const samples[] = {"one:4\ntwo:2\n", "one slots=2 max_slots=8 # rack 3\r\n",
                                          "\xef\xbb\xbfme@one.example cpu = 3 user=me\n\nONE\n",
                                          NULL};
    fuzz_in_children(samples, parse_host_file);
}
END_TEST

static host_list find_two_hosts(void)
{
    host_list list = {0};
    hosts_read_flag(&list, "one,two");
    return list;
}

static void parse_rank_file(char *text)
{
    cpu_lists cpus;
    const host_list list =
        rank_file_read(command_file(text), (host_list){0}, find_two_hosts, &cpus);
    require_sound(&list);
    if (cpus.count != list.mention_count) {
        abort();
    }
}

START_TEST(a_rank_file_gives_a_place_for_each_rank_or_a_message)
{
    static const char *const samples[] = {"rank 0=one slot=0-3,8\nrank 1=+n1 slot=1:*;0:2\n",
                                          "rank 1 = me@two # last\r\nRank 0=one slot = 1:0\r\n",
                                          NULL};
    fuzz_in_children(samples, parse_rank_file);
}
END_TEST

static void parse_command_line(char *text)
{
    char *words[MUTATED_ROOM + 1] = {0};
    int count = 0;
    while (text) {
        words[count++] = strsep(&text, " ");
    }
    job_description job = {0};
    options_parse(&job, words);
    for (const job_part *part = job.parts; part < job.parts + job.part_count; part++) {
        if (!part->words[0] || part->ranks < 0) {
            abort();
        }
    }
    if (job.parts->hosts.names) {
        host_list list = {0};
        hosts_read_flag(&list, job.parts->hosts.names);
        require_sound(&list);
    }
}

START_TEST(a_command_line_gives_programs_or_a_message)
{
    static const char *const samples[] = {
        "-n 4 -x A=b -genv C d first 1 : -np 2 -env E f -wdir there second",
        "--map-by ppr:2:socket:PE=3 --bind-to core:overload-allowed -l program",
        "--cpu-list 0,2-3 --bind-to cpu-list:ordered --rank-by core -s 0,2-3 -perhost 2 program",
        "--output tag,file=o:nocopy -errfile-pattern e.%r -bind-to user:0+1x2,3 program",
        "--host one:2,me@two --timeout=5 --mca a b -usize 9 -ppn 2 program",
        NULL};
    fuzz_in_children(samples, parse_command_line);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, quick_or_long(120, 1200));
    tcase_add_test(tests, a_setting_is_in_its_range_or_is_named);
    tcase_add_test(tests, a_host_file_gives_plain_names_or_a_message);
    tcase_add_test(tests, a_rank_file_gives_a_place_for_each_rank_or_a_message);
    tcase_add_test(tests, a_command_line_gives_programs_or_a_message);
}
