"""mpicc and mpicxx, in the build folder and in an installation that has been moved."""

import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from launch import BUILD

MPICC = BUILD / "bin" / "mpicc"
COMPILE_FLAGS = [f"-I{BUILD}/include"]
LINK_FLAGS = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lmpi_abi"]

C_PROGRAM = """
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    int size;
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%d\\n", size);
    return MPI_Finalize();
}
"""
CXX_PROGRAM = C_PROGRAM.replace("<stdio.h>", "<iostream>").replace(
    'printf("%d\\n", size)', "std::cout << size << std::endl"
)
CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(size C)
find_package(MPI REQUIRED)
add_executable(size size.c)
target_link_libraries(size MPI::MPI_C)
"""


class WrapperTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        (self.folder / "size.c").write_text(C_PROGRAM)
        (self.folder / "size.cc").write_text(CXX_PROGRAM)

    def attempt(self, *words: object, **variables: str) -> subprocess.CompletedProcess[str]:
        unwanted = ("LD_LIBRARY_PATH", "WEFT_CC", "WEFT_CXX")
        inherited = {name: value for name, value in os.environ.items() if name not in unwanted}
        return subprocess.run(
            [str(word) for word in words],
            cwd=self.folder,
            env={**inherited, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def output(self, *words: object, **variables: str) -> str:
        result = self.attempt(*words, **variables)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def shown(self, *words: object, **variables: str) -> list[str]:
        return shlex.split(self.output(*words, **variables))


class Commands(WrapperTest):
    def test_each_question_gets_its_flags(self) -> None:
        for question, expected in (
            ("-show", ["cc", *COMPILE_FLAGS, *LINK_FLAGS]),
            ("--showme", ["cc", *COMPILE_FLAGS, *LINK_FLAGS]),
            ("-link-info", ["cc", *COMPILE_FLAGS, *LINK_FLAGS]),
            ("-compile-info", ["cc", *COMPILE_FLAGS]),
            ("-showme:compile", COMPILE_FLAGS),
            ("--showme:link", LINK_FLAGS),
            ("-showme:incdirs", [f"{BUILD}/include"]),
            ("-showme:libdirs", [f"{BUILD}/lib"]),
            ("-showme:libs", ["mpi_abi"]),
        ):
            with self.subTest(question):
                self.assertEqual(self.shown(MPICC, question), expected)

    def test_an_unknown_question_lists_the_known_ones(self) -> None:
        result = self.attempt(MPICC, "-showme:everything")
        self.assertEqual(result.returncode, 2)
        self.assertIn("incdirs", result.stderr)

    def test_only_compiling_adds_no_link_flags(self) -> None:
        for flag in ("-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"):
            with self.subTest(flag):
                expected = ["cc", flag, "a.c", *COMPILE_FLAGS]
                self.assertEqual(self.shown(MPICC, flag, "-show", "a.c"), expected)

    def test_asking_the_compiler_about_itself_links_nothing(self) -> None:
        self.assertEqual(self.attempt(MPICC, "-v").stderr, self.attempt("cc", "-v").stderr)

    def test_awkward_words_reach_the_compiler_and_survive_showing(self) -> None:
        words = ["-c", '-DTEXT="a b"', "", "*", "$HOME `id` \\ '", "-I/a b", "-n"]
        passed = self.output(MPICC, *words, WEFT_CC="printf %s\\n").splitlines()
        self.assertEqual(passed, words + COMPILE_FLAGS)
        shown = self.output(MPICC, "-show", *words, WEFT_CC="printf %s\\n")
        self.assertEqual(self.output("sh", "-c", shown).splitlines(), passed)

    def test_each_wrapper_has_its_own_variable_for_the_compiler(self) -> None:
        choices = {"WEFT_CC": "ccache  gcc", "WEFT_CXX": "nvcc"}
        self.assertEqual(self.shown(MPICC, "-show", **choices)[:2], ["ccache", "gcc"])
        self.assertEqual(self.shown(BUILD / "bin" / "mpicxx", "-show", **choices)[0], "nvcc")
        self.assertEqual(self.shown(MPICC, "-show", WEFT_CC=" ")[0], "cc")

    def test_a_missing_compiler_is_named_with_the_remedy(self) -> None:
        result = self.attempt(MPICC, "size.c", WEFT_CC="no-such-compiler")
        self.assertEqual(result.returncode, 127)
        self.assertRegex(result.stderr, r"\Ampicc: .*no-such-compiler.*WEFT_CC")

    def test_the_compilers_status_is_the_wrappers(self) -> None:
        self.assertEqual(self.attempt(MPICC, "-c", "absent.c").returncode, 1)


class Installations(WrapperTest):
    def install(self, name: str) -> Path:
        """Installs Weft, moves it to a folder of that name, and returns its bin."""
        self.output("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        return (self.folder / "first").rename(self.folder / name) / "bin"

    def test_a_moved_installation_builds_and_runs_programs(self) -> None:
        programs = self.install("moved, with spaces")
        self.output(programs / "mpicc", "-c", "size.c")
        self.output(programs / "mpicc", "size.o", "-o", "size")
        self.output(programs / "mpicxx", "size.cc", "-o", "size++")
        self.assertIn(str(programs.parent), self.output("ldd", "size"))
        self.assertEqual(self.output(programs / "mpiexec", "./size", ":", "./size++"), "2\n2\n")

    def test_a_link_to_the_wrapper_finds_the_installation(self) -> None:
        (self.folder / "link").symlink_to(os.path.relpath(MPICC, self.folder))
        self.assertEqual(self.shown("./link", "-showme:compile"), COMPILE_FLAGS)

    def test_the_shown_command_builds_when_split_at_spaces(self) -> None:
        shown = self.output(self.install("plain") / "mpicc", "-show", "size.c", "-o", "size")
        self.assertNotRegex(shown, r"""["']|\.so""")
        self.output(*shown.split())
        self.assertEqual(self.output("./size"), "1\n")

    def test_cmake_finds_an_installation_with_spaces(self) -> None:
        programs = self.install("with spaces")
        (self.folder / "CMakeLists.txt").write_text(CMAKE_PROJECT)
        generator = "Ninja" if shutil.which("ninja") else "Unix Makefiles"
        self.output("cmake", "-B", "out", "-G", generator, f"-DMPI_C_COMPILER={programs}/mpicc")
        self.output("cmake", "--build", "out")
        self.assertEqual(self.output(programs / "mpirun", "-n", 2, "out/size"), "2\n2\n")


if __name__ == "__main__":
    unittest.main()
