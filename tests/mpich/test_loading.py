"""mpirun gives Weft to the programs that can take it, stops the others, and spares the rest."""

import shutil
import subprocess
import sys
import unittest

import cluster
from building import BuildTest
from launch import BUILD
from mpich_peer import LOOPBACK, MPICH, MpichTest

AUDITOR = BUILD / "lib" / "libweft_audit.so"
LIBRARY = MPICH / "lib" / "libmpi.so.12"
SPARED = {"WEFT_REPLACE_MPI": "0"}

# A library of that many bytes of static TLS, and a program that prints how it was started.
TLS_LIBRARY = """
%s __thread char big[50000] __attribute__((tls_model("%s")));
char *get(void) { return big; }
"""
TLS_PROGRAM = r"""
#include <stdio.h>
#include <sys/prctl.h>
extern __thread char big[];
char *get(void);
int main(int count, char **words)
{
    char name[16];
    prctl(PR_GET_NAME, name);
    printf("%%s %%s %%s %%d\n", name, words[0], words[1], %s);
}
"""

OTHER_MPI = """
int PMPI_Init(void) { return 0; }
int MPI_Init(void) { return 0; }
int MPI_Init_thread(void) { return 0; }
int MPI_Get_version(void) { return 0; }
"""

# Loads the library that it is given, and prints the number of ranks.
LOADER = """
import ctypes, sys
mpi, size = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_size(0x44000000, ctypes.byref(size))
print(size.value)
mpi.MPI_Finalize()
"""


class Replacing(MpichTest):
    def test_a_program_with_an_rpath_to_mpich(self) -> None:
        self.build_with("mpicc", "size.c")
        self.assert_runs("./a.out")
        self.assertEqual(self.output(self.mpirun, "-n", 3, "sh", "-c", "./a.out"), "3\n" * 3)

    def test_an_argument_that_mpicc_linked_changes_nothing(self) -> None:
        self.output(BUILD / "bin/mpicc", "size.c", "-o", "solver")
        self.build_with("mpicc", "size.c")
        for words in ["./a.out"], ["nice", "./a.out"], [sys.executable, "-c", LOADER, LIBRARY]:
            self.assertEqual(self.output(self.mpirun, "-n", 3, *words, "./solver"), "3\n" * 3)

    def test_the_auditor_may_be_named_without_its_folder(self) -> None:
        self.build_with("mpicc", "size.c")
        settings = {"LD_AUDIT": AUDITOR.name, "LD_LIBRARY_PATH": f"/missing::{AUDITOR.parent}"}
        self.assertEqual(self.output(self.mpirun, "-n", 3, "./a.out", **settings), "3\n" * 3)

    def test_a_path_that_is_too_long_for_the_loader_is_reported(self) -> None:
        self.build_with("mpicc", "size.c")
        prefix = self.folder / ("x" * 240)
        (prefix / "bin").mkdir(parents=True)
        (prefix / "lib").symlink_to(AUDITOR.parent)
        mpirun = shutil.copy(self.mpirun, prefix / "bin")
        self.assertIn("short symbolic link", self.attempt(mpirun, "-n", 1, "true").stderr)
        (self.folder / "link").symlink_to(prefix / "lib")
        output = self.output(mpirun, "-n", 3, "./a.out", LD_AUDIT=f"link/{AUDITOR.name}")
        self.assertEqual(output, "3\n" * 3)

    def test_a_fatal_errors_status_is_its_class_in_mpichs_abi(self) -> None:
        call = "MPI_Comm_call_errhandler(0x44000000, 7)"  # MPI_ERR_ROOT, which the standard makes 8
        script = LOADER.replace("MPI_Finalize()", call)
        result = self.attempt(self.mpirun, "-n", 1, sys.executable, "-c", script, LIBRARY)
        self.assertIn("[MPI_ERR_ROOT]", result.stderr)
        self.assertEqual(result.returncode, 7)

    def test_a_program_for_the_standard_abi_that_mpich_built(self) -> None:
        self.build_with("mpicc_abi", "size.c")
        self.assert_runs("./a.out")

    def test_the_names_of_other_makers_libraries_which_need_not_be_installed(self) -> None:
        self.write("stub.c", "MPI_Init(){} MPI_Allreduce(){} MPI_Finalize(){}")
        for name in "libmpich.so.12", "libmpi.so.0", "libmpi_gnu_123.so.12":
            self.output(
                "cc", "-w", "-std=c89", "-shared", f"-Wl,-soname,{name}", "stub.c", "-o", "stub"
            )
            self.output("cc", f"-I{MPICH}/include", "size.c", "stub")
            self.assert_runs("./a.out")

    def test_a_library_that_python_loads_by_name_by_path_or_by_a_link(self) -> None:
        for name in "libmpi.so.12", MPICH / "lib/libmpi.so.12", MPICH / "lib/libmpi.so":
            output = self.output(self.mpirun, "-n", 3, sys.executable, "-c", LOADER, name)
            self.assertEqual(output, "3\n" * 3, name)

    def test_a_moved_installation_uses_its_own_libraries(self) -> None:
        self.build_with("mpicc", "size.c")
        self.install("with space")
        self.assert_runs("./a.out")
        loaded = self.output(self.mpirun, "-n", 1, "env", "LD_TRACE_LOADED_OBJECTS=1", "./a.out")
        self.assertIn(f"{self.folder}/with space/lib/libmpi.so.12", loaded)

        # A program that this installation has linked keeps it, under another's mpirun.
        self.output("mpicc", "size.c")
        loaded = self.output(
            BUILD / "bin/mpirun", "-n", 1, "env", "LD_TRACE_LOADED_OBJECTS=1", "./a.out"
        )
        self.assertIn(f"{self.folder}/with space/lib/libmpi_abi.so.1", loaded)

    def test_one_setting_does_it_under_other_launchers(self) -> None:
        self.build_with("mpicc", "size.c")
        launch = [MPICH / "bin/mpiexec", "-n", 3, "./a.out"]
        settings = {**LOOPBACK, "LD_AUDIT": str(AUDITOR), "WEFT_TRACE": "collectives"}
        result = self.attempt(*launch, **settings)
        self.assertEqual((result.returncode, result.stdout), (0, "3\n" * 3), result.stderr)
        self.assertIn("weft", result.stderr)

    @unittest.skipIf(cluster.obstacle(), cluster.obstacle())
    def test_on_two_hosts(self) -> None:
        self.build_with("mpicc", "size.c")
        script = f"""set -e
            LD_AUDIT={AUDITOR} srun --mpi=pmix -N2 -n3 -O ./a.out
            salloc -Q -N2 {self.mpirun} -n 3 ./a.out"""
        self.assertEqual(self.output(*cluster.command("sh", "-c", script)), "3\n" * 6)

    def test_the_setting_leaves_the_program_its_own_library(self) -> None:
        self.build_with("mpicc", "size.c")
        trace = ["env", "LD_TRACE_LOADED_OBJECTS=1", "./a.out"]
        self.assertIn(
            f"{MPICH}/lib/libmpi.so.12", self.output(self.mpirun, "-n", 1, *trace, **SPARED)
        )


class Refusing(BuildTest):
    def assert_refused(self, result: subprocess.CompletedProcess[str], *words: str) -> None:
        self.assertEqual((result.returncode, result.stdout), (1, ""), result.stderr)
        for word in (*words, "Rebuild it with Weft's mpicc"):
            self.assertIn(word, result.stderr)

    def build_on_another_mpi(self, call: str, *flags: str) -> None:
        self.write("other.c", OTHER_MPI)
        self.write("main.c", f'int puts(), {call}(); int main() {{ {call}(); puts("ran"); }}')
        self.output("cc", "-shared", "-fPIC", "other.c", "-o", "libother.so", *flags)
        self.output("cc", "main.c", self.folder / "libother.so", *flags)

    def test_another_mpi_is_named_however_it_was_linked(self) -> None:
        ways = ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt", "-Wl,--hash-style=sysv,-z,noseparate-code"]
        for flag, call in zip(ways, ["MPI_Init", "MPI_Init_thread"] * 2, strict=True):
            self.build_on_another_mpi(call, flag)
            self.assert_refused(
                self.attempt(self.mpirun, "-n", 3, "./a.out"), "a.out", "libother.so"
            )
        self.assertEqual(self.output(self.mpirun, "-n", 3, "./a.out", **SPARED), "ran\n" * 3)

    def test_a_static_mpich_that_exports_its_symbols_is_named(self) -> None:
        self.write("main.c", OTHER_MPI + "int MPIR_Dup_fn; int main(void) { return MPI_Init(); }")
        self.output("cc", "-rdynamic", "main.c")
        self.assert_refused(self.attempt(self.mpirun, "-n", 3, "./a.out"), "linked statically")

    def test_another_mpi_that_python_loads_is_named(self) -> None:
        self.build_on_another_mpi("MPI_Init")
        result = self.attempt(self.mpirun, "-n", 3, sys.executable, "-c", LOADER, "./libother.so")
        self.assert_refused(result, "libother.so")

    def test_another_mpi_may_be_loaded_if_it_is_not_started(self) -> None:
        self.build_on_another_mpi("MPI_Get_version")
        self.assertEqual(self.output(self.mpirun, "-n", 3, "./a.out"), "ran\n" * 3)

    def test_a_process_that_uses_both_abis_is_told_so(self) -> None:
        names = ["libmpi.so.12", "libmpi_abi.so.1"]
        for first, second in names, reversed(names):
            for call in "MPI_Init(None, None)", "MPI_Finalize()":
                script = f"""import ctypes
ctypes.CDLL("{first}").MPI_Init(None, None)
ctypes.CDLL("{second}").{call}"""
                result = self.attempt(self.mpirun, "-n", 1, sys.executable, "-c", script)
                self.assertNotEqual(result.returncode, 0)
                self.assertIn(f"has started MPI through {first}", result.stderr)

    @unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
    def test_open_mpi_is_named(self) -> None:
        self.output(cluster.CONDA_PREFIX / "bin/mpicc", "size.c", OMPI_CC="cc")
        self.assert_refused(self.attempt(self.mpirun, "-n", 3, "./a.out"), "uses Open MPI (")


class Sparing(BuildTest):
    def test_a_program_without_mpi_gets_no_mpi_library(self) -> None:
        result = self.attempt(self.mpirun, "-n", 1, "cat", "/proc/self/maps")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertIn("libweft_audit.so", result.stdout)
        self.assertNotIn("libmpi", result.stdout)

    def test_a_program_that_mpicc_linked_gets_no_auditor(self) -> None:
        self.write(
            "show.c",
            "#include <mpi.h>\n#include <stdlib.h>\nint main(void) "
            '{ return MPI_Wtime() < 0 || getenv("LD_AUDIT"); }',
        )
        self.output(BUILD / "bin/mpicc", "show.c")
        self.output(self.mpirun, "-n", 1, "./a.out")
        self.output(self.mpirun, "-n", 1, "nice", "-n", 1, "./a.out")

    def test_a_static_weft_with_a_shared_profiler_runs(self) -> None:
        self.write("profiler.c", "int PMPI_Init(); int MPI_Init() { return PMPI_Init(0L, 0L); }")
        self.output("cc", "-std=c17", "-shared", "-fPIC", "profiler.c", "-o", "profiler.so")
        self.output(BUILD / "bin/mpicc", "-static-mpi", "size.c", self.folder / "profiler.so")
        self.assert_runs("./a.out")

    def test_the_users_own_auditor_stays_and_ours_is_added_once(self) -> None:
        self.write("own.c", "unsigned la_version(unsigned version) { return version; }")
        self.output("cc", "-shared", "own.c", "-o", "own.so")
        twice = [self.mpirun, "-n", 1] * 2
        shown = self.output(*twice, "printenv", "LD_AUDIT", LD_AUDIT="./own.so")
        self.assertEqual(shown, f"./own.so:{AUDITOR}\n")

    def test_libraries_with_much_static_tls_load(self) -> None:
        for storage, model, use in [
            ("static", "initial-exec", "get() != 0"),
            ("", "global-dynamic", "get() == big"),
        ]:
            self.write("tls.c", TLS_LIBRARY % (storage, model))
            self.write("main.c", TLS_PROGRAM % use)
            self.output("cc", "-shared", "-fPIC", "tls.c", "-o", "libtls.so")
            self.output("cc", "main.c", self.folder / "libtls.so", "-o", "program")
            output = self.output(self.mpirun, "-n", 1, "./program", "a word")
            self.assertEqual(output, "program ./program a word 1\n")

    def test_a_library_that_is_loaded_later_still_has_room_for_static_tls(self) -> None:
        for name, size in ("first", "500"), ("later", "1400"):
            self.write("tls.c", TLS_LIBRARY.replace("50000", size) % ("static", "initial-exec"))
            self.output("cc", "-shared", "-fPIC", "tls.c", "-o", f"{name}.so")
        self.write("main.c", '#include <dlfcn.h>\nint main() { return !dlopen("./later.so", 2); }')
        self.output("cc", "main.c", "-Wl,--no-as-needed", self.folder / "first.so", "-ldl")
        if self.attempt("./a.out").returncode != 0:
            self.skipTest("this glibc has too little room even without an auditor")
        self.output(self.mpirun, "-n", 1, "./a.out")

    def test_sanitizers_and_valgrind_work(self) -> None:
        self.write("main.c", 'int puts(); int main() { puts("ran"); }')
        for flag in "-fsanitize=address", "-fsanitize=thread", "-g":
            self.output("cc", flag, "main.c")
            tool = (
                ["valgrind", "-q", "--error-exitcode=1"]
                if flag == "-g" and shutil.which("valgrind")
                else []
            )
            result = self.attempt(self.mpirun, "-n", 1, *tool, "./a.out")
            self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "ran\n", ""))


if __name__ == "__main__":
    unittest.main()
