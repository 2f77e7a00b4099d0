"""Weft's own test programs, built by MPICH's wrapper, pass on Weft."""

import unittest

from building import SOURCE
from launch import UCX
from mpich_peer import MpichTest

TESTS = SOURCE / "tests"
COLLECTIVES = ["coll/arena", "coll/arrays", "coll/operands", "coll/memory_host"]
WINDOWS = ["rma/windows", "rma/host"]
FILES = ["io/scratch_files"]


class Programs(MpichTest):
    def assert_passes(self, ranks: int, *files: str, case: str = "", **variables: str) -> None:
        sources = [TESTS / f"{name}.c" for name in (*files, "support/ranks")]
        self.build_with("mpicc", "-w", "-D_GNU_SOURCE", f"-I{TESTS}", *sources, "-lm")
        chosen = case.split()
        self.output(self.mpirun, "--timeout", 100, "-n", ranks, "./a.out", *chosen, **variables)

    def test_what_is_translated(self) -> None:
        self.assert_passes(3, "mpich/translated")

    def test_messages(self) -> None:
        self.assert_passes(3, "p2p/matching")
        self.assert_passes(3, "p2p/modes", **UCX)
        self.assert_passes(3, "p2p/persistent")

    def test_requests(self) -> None:
        self.assert_passes(1, "api/completion")
        self.assert_passes(1, "api/generalized")

    def test_bad_arguments(self) -> None:
        self.assert_passes(1, "api/message_arguments")
        self.assert_passes(3, "io/bad_arguments", *FILES)

    def test_collectives(self) -> None:
        self.assert_passes(3, "coll/movement", *COLLECTIVES)
        self.assert_passes(3, "coll/operations")

    def test_communicators(self) -> None:
        for name in "communicators", "groups", "topologies":
            self.assert_passes(3, f"comm/{name}")

    def test_datatypes(self) -> None:
        self.assert_passes(1, "datatype/lookup")
        self.assert_passes(1, "datatype/external")
        self.assert_passes(2, "api/removed")

    def test_windows(self) -> None:
        self.assert_passes(3, "rma/window_objects", *WINDOWS)

    def test_files(self) -> None:
        self.assert_passes(3, "io/files", *FILES)

    def test_tools(self) -> None:
        self.assert_passes(3, "api/tools")
        self.assert_passes(1, "api/tools", case="events_follow_an_unexpected_message")

    def test_spawning(self) -> None:
        self.assert_passes(3, "processes/families")

    def test_the_cxx_bindings(self) -> None:
        self.write("bindings.cc", CXX_PROGRAM)
        self.build_with("mpicxx", "bindings.cc")
        self.assertEqual(self.output(self.mpirun, "-n", 3, "./a.out"), "24 caught 1 7\n" * 3)


CXX_PROGRAM = r"""
#include <cstdio>
#include <mpi.h>

static int handled, deleted;

static void multiply(const void *in, void *inout, int length, const MPI::Datatype &type)
{
    *(int *)inout *= length == 1 && type == MPI::INT ? *(const int *)in : 0;
}

static void handle(MPI::Comm &, int *code, ...)
{
    handled += MPI::Get_error_class(*code) == MPI::ERR_RANK;
}

static int forget(MPI::Comm &, int, void *value, void *)
{
    deleted = *(int *)value;
    return MPI::SUCCESS;
}

int main()
{
    MPI::Init();
    MPI::Intracomm comm = MPI::COMM_WORLD.Dup();
    int product = comm.Get_rank() + 2, seven = 7;
    MPI::Op op;
    op.Init(multiply, true);
    comm.Allreduce(MPI::IN_PLACE, &product, 1, MPI::INT, op);
    op.Free();

    const char *thrown = "nothing";
    comm.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    try {
        comm.Send(&product, 1, MPI::INT, 3, 0);
    } catch (MPI::Exception &error) {
        thrown = error.Get_error_class() == MPI::ERR_RANK ? "caught" : "wrong";
    }
    MPI::Errhandler handler = MPI::Comm::Create_errhandler(handle);
    comm.Set_errhandler(handler);
    handler.Free();
    MPI_Send(&product, 1, MPI_INT, 3, 0, comm);

    comm.Set_attr(MPI::Comm::Create_keyval(MPI::Comm::NULL_COPY_FN, forget, nullptr), &seven);
    comm.Free();
    std::printf("%d %s %d %d\n", product, thrown, handled, deleted);
    MPI::Finalize();
}
"""

if __name__ == "__main__":
    unittest.main()
