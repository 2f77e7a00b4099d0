"""A program built with MPICH's wrapper for the standard ABI runs on Weft, and the reverse."""

import unittest
from pathlib import Path

from building import SOURCE, BuildTest
from launch import BUILD
from mpich_peer import LOOPBACK, MPICH

LIBRARIES = {"Weft": BUILD, "MPICH": MPICH}

# It leans on what the ABI fixes: handles, constants, sentinels, the status, and callbacks.
PROGRAM = r"""
#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int deleted;

static int forget(MPI_Comm comm, int key, void *value, void *state)
{
    deleted += *(int *)value;
    return MPI_SUCCESS;
}

static void multiply(void *in, void *inout, int *length, MPI_Datatype *type)
{
    assert(*type == MPI_INT64_T && *length == 1);
    *(int64_t *)inout *= *(int64_t *)in;
}

int main(void)
{
    int rank, number;
    MPI_Comm comm;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &number);
    assert(number >= MPI_THREAD_FUNNELED);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    MPI_Comm_rank(comm, &rank);

    double out[4] = {rank, -1, 10 * rank, -1}, in[4];
    MPI_Datatype every_other;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Count count;
    MPI_Type_vector(2, 1, 2, MPI_DOUBLE, &every_other);
    MPI_Type_commit(&every_other);
    MPI_Isend(out, 1, every_other, (rank + 1) % 3, 40 + rank, comm, &requests[0]);
    MPI_Irecv(in, 4, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    MPI_Get_count_c(&statuses[1], MPI_DOUBLE, &count);
    const int source = (rank + 2) % 3;
    assert(statuses[1].MPI_SOURCE == source && statuses[1].MPI_TAG == 40 + source);
    assert(count == 2 && in[1] == 10 * source && requests[0] == MPI_REQUEST_NULL);
    MPI_Type_free(&every_other);

    int64_t product = rank + 2;
    MPI_Op op;
    MPI_Op_create(multiply, 1, &op);
    MPI_Allreduce(MPI_IN_PLACE, &product, 1, MPI_INT64_T, op, comm);
    assert(product == 24);
    MPI_Op_free(&op);

    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Send(out, 1, MPI_DOUBLE, 3, 0, comm), &number);
    assert(number == MPI_ERR_RANK);

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &number, NULL);
    MPI_Comm_set_attr(comm, number, &(int){7});
    MPI_Comm_free(&comm);
    assert(deleted == 7 && comm == MPI_COMM_NULL);

    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &number);
    if (rank == 0) {
        puts(strtok(version, " "));
    }
    return MPI_Finalize();
}
"""


@unittest.skipUnless(
    (MPICH / "bin" / "mpicc_abi").exists(),
    "MPICH is not installed; scripts/test gets it where there is micromamba",
)
class StandardAbi(BuildTest):
    def assert_runs_on(self, name: str, ranks: int, *words: object) -> None:
        prefix = LIBRARIES[name]
        launcher = [prefix / "bin" / "mpiexec", "-n", ranks]
        program = ["env", f"LD_LIBRARY_PATH={prefix}/lib", "./a.out", *words]
        self.assertEqual(self.output(*launcher, *program, **LOOPBACK).strip(), name)

    def assert_runs_on_both(self, wrapper: Path) -> None:
        self.write("program.c", PROGRAM)
        self.output(wrapper, "program.c", MPICH_CC="cc")
        for name in LIBRARIES:
            with self.subTest(name):
                self.assert_runs_on(name, 3)

    def test_a_program_that_mpich_built(self) -> None:
        self.assert_runs_on_both(MPICH / "bin" / "mpicc_abi")

    def test_a_program_that_weft_built(self) -> None:
        self.assert_runs_on_both(BUILD / "bin" / "mpicc")

    def test_each_library_reads_the_files_of_the_other(self) -> None:
        self.output(BUILD / "bin" / "mpicc", SOURCE / "tests/io/interchange.c")
        for datarep in "native", "external32":
            files = [self.folder / f"{name}-{datarep}" for name in LIBRARIES]
            for writer, reader, file in zip(LIBRARIES, reversed(LIBRARIES), files, strict=True):
                self.assert_runs_on(writer, 3, "write", datarep, file)
                self.assert_runs_on(reader, 2, "read", datarep, file)
            self.assertEqual(files[0].read_bytes(), files[1].read_bytes(), datarep)


if __name__ == "__main__":
    unittest.main()
