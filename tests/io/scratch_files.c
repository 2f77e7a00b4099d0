#include "io/scratch_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static char folder[] = "files-XXXXXX";
char path[64];
watcher *watch;
int flushes;
int flush_error;

void make_folder(void)
{
    EXPECT(rank > 0 || mkdtemp(folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, WORLD);
    snprintf(path, sizeof path, "%s/data", folder);
}

void remove_folder(void)
{
    MPI_Barrier(WORLD);
    EXPECT(rank > 0 || rmdir(folder) == 0);
}

static void set_number(MPI_Info info, const char *key, int number)
{
    char value[16];
    snprintf(value, sizeof value, "%d", number);
    if (number) {
        MPI_Info_set(info, key, value);
    }
}

MPI_File open_with(MPI_Comm comm, int amode, int buffer_size, int nodes)
{
    MPI_Info info;
    MPI_File file;
    MPI_Info_create(&info);
    set_number(info, "cb_buffer_size", buffer_size);
    set_number(info, "cb_nodes", nodes);
    OK(MPI_File_open(comm, path, amode, info, &file));
    MPI_Info_free(&info);
    return file;
}

MPI_File open_scratch(void)
{
    return open_with(WORLD, SCRATCH | MPI_MODE_EXCL, 0, 0);
}

void write_plainly(const void *data, size_t bytes)
{
    const int file = open(path, O_WRONLY | O_CREAT, 0600);
    EXPECT_EQUAL(write(file, data, bytes), bytes);
    EXPECT_EQUAL(ftruncate(file, bytes), 0);
    close(file);
}

size_t read_plainly(void *data, size_t room)
{
    const int file = open(path, O_RDONLY);
    /* On NFS, only the server's copy counts. */
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    const ssize_t bytes = read(file, data, room);
    EXPECT(bytes >= 0);
    close(file);
    return bytes;
}

MPI_Datatype dealt_out(int length, MPI_Datatype old)
{
    MPI_Datatype type;
    MPI_Type_create_subarray(1, (int[]){size * length}, &length, (int[]){rank * length},
                             MPI_ORDER_C, old, &type);
    MPI_Type_commit(&type);
    return type;
}

bool is_scratch_file(int descriptor)
{
    struct stat opened;
    struct stat named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static ssize_t move(long call, int descriptor, uintptr_t data, size_t bytes, off_t position)
{
    const ssize_t allowed = watch && is_scratch_file(descriptor)
                                ? watch(call == SYS_pwrite64, position, bytes)
                                : (ssize_t)bytes;
    if (allowed < 0) {
        errno = (int)-allowed;
        return -1;
    }
    return syscall(call, descriptor, data, allowed, position);
}

/* Stand-ins for system calls, which the library finds before the C library's. */

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    return move(SYS_pread64, fd, (uintptr_t)buf, nbytes, offset);
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    return move(SYS_pwrite64, fd, (uintptr_t)buf, n, offset);
}

/* It only counts, since the disk would take most of the tests' time. */
int fsync(int fd)
{
    if (!is_scratch_file(fd)) {
        return 0;
    }
    flushes++;
    errno = flush_error;
    return flush_error ? -1 : 0;
}
