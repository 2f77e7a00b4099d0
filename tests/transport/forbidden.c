/* Long messages where one process may not read another's memory, as in many containers. */
#include "support/ranks.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static void forbid(unsigned call)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    EXPECT_EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    EXPECT_EQUAL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    EXPECT(syscall(call, getpid(), NULL, 0, NULL, 0, 0) < 0 && errno == EPERM);
}

static void a_receiver_reads_what_its_helper_cannot_write(void)
{
    enum {
        LENGTH = 2 << 20
    };
    char *data = allocate(LENGTH);
    forbid(SYS_process_vm_writev);
    for (int round = 0; round < 8; round++) {
        fill_pattern(data, LENGTH, round + rank);
        MPI_Bcast(data, LENGTH, MPI_BYTE, 0, MPI_COMM_WORLD);
        EXPECT(has_pattern(data, LENGTH, round));
    }
}

/* The even ranks lose the right to read at once, and the odd ones later. */
static void messages_arrive_all_the_same(void)
{
    enum {
        LENGTH = 4 << 20
    };
    char *out = allocate(LENGTH);
    char *in = allocate(LENGTH);
    const int previous = (rank + size - 1) % size;
    for (int round = 0; round < 4; round++) {
        if (round == rank % 2 * 2) {
            forbid(SYS_process_vm_readv);
        }
        fill_pattern(out, LENGTH, rank + round);
        MPI_Sendrecv(out, LENGTH, MPI_BYTE, (rank + 1) % size, 0, in, LENGTH, MPI_BYTE, previous, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT(has_pattern(in, LENGTH, previous + round));
    }
}

void run_cases(void)
{
    RUN(a_receiver_reads_what_its_helper_cannot_write);
    RUN(messages_arrive_all_the_same);
}
