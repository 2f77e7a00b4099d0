"""Each build system finds a moved installation whose path has spaces, and its programs run."""

import unittest
from pathlib import Path

from building import HAS_FORTRAN, BuildTest, needs

# CMake's and Meson's names for each language, and its program.
LANGUAGES = [("C", "c", "size.c"), ("CXX", "cpp", "size.cc")]
if HAS_FORTRAN:
    LANGUAGES.append(("Fortran", "fortran", "size.f90"))
PROJECT = f"project(size {' '.join(language for language, _, _ in LANGUAGES)})\n"

needs_macros = unittest.skipUnless(
    Path("/usr/share/aclocal/ax_mpi.m4").exists(), "autoconf-archive is not installed"
)


def cmake_program(name: str, source: str, library: str) -> str:
    return f"add_executable({name} {source})\ntarget_link_libraries({name} {library})\n"


class BuildSystems(BuildTest):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = self.install("with spaces").parent

    @needs("ninja")
    def test_cmakes_own_find_mpi(self) -> None:
        project = PROJECT + "find_package(MPI 5.0 REQUIRED)\n"
        project += 'file(WRITE found "${MPIEXEC_EXECUTABLE};${MPI_Fortran_HAVE_F08_MODULE}")\n'
        for language, _, source in LANGUAGES:
            project += cmake_program(language, source, f"MPI::MPI_{language}")
        self.cmake(project)
        self.assert_runs(*(f"out/{language}" for language, _, _ in LANGUAGES))
        expected = f"{self.prefix}/bin/mpiexec;{'TRUE' if HAS_FORTRAN else ''}"
        self.assertEqual((self.folder / "found").read_text(), expected)

    @needs("ninja")
    def test_the_cmake_package(self) -> None:
        project = PROJECT + "find_package(Weft 0.1 REQUIRED)\n"
        for language, _, source in LANGUAGES:
            target = "Weft::Fortran" if language == "Fortran" else "Weft::MPI"
            project += cmake_program(language, source, target)
            project += cmake_program(f"{language}_static", source, f"{target}_static")
        self.cmake(project)
        for language, _, _ in LANGUAGES:
            self.assert_runs(f"out/{language}", f"out/{language}_static")
            self.assertNotIn("libmpi_abi", self.output("ldd", f"out/{language}_static"))

    def test_the_cmake_package_refuses_a_component_that_it_lacks(self) -> None:
        self.write("CMakeLists.txt", "project(size NONE)\nfind_package(Weft REQUIRED Ada)\n")
        self.assertRegex(self.attempt("cmake", "-B", "out").stderr, r"without\s+Ada")

    def test_pkg_config(self) -> None:
        self.environment["PKG_CONFIG_PATH"] = f"{self.prefix}/lib/pkgconfig"
        ask = ["pkg-config", "--cflags", "--libs"]
        self.output("cc", "size.c", "-o", "shared", *self.shown(*ask, "weft"))
        archive = self.prefix / "lib" / "libmpi_abi.a"
        self.output("cc", "size.c", archive, "-o", "static", *self.shown(*ask, "--static", "weft"))
        self.assert_runs("./shared", "./static")
        if HAS_FORTRAN:
            compiler = self.shown("mpifort", "-showme:command")
            self.output(*compiler, "size.f90", *self.shown(*ask, "weft-fortran"))
            self.assert_runs("./a.out")

    @needs("meson")
    def test_meson(self) -> None:
        project = f"project('size', {[language for _, language, _ in LANGUAGES]})\n"
        for _, language, source in LANGUAGES:
            mpi = f"dependency('mpi', language: '{language}')"
            project += f"executable('{language}', '{source}', dependencies: {mpi})\n"
        self.write("meson.build", project)
        # Meson would take Open MPI's pkg-config files before any wrapper, if the machine had them.
        self.output("meson", "setup", "out", PKG_CONFIG_LIBDIR=str(self.folder))
        self.output("ninja", "-C", "out")
        self.assert_runs(*(f"out/{language}" for _, language, _ in LANGUAGES))

    def autoconf(self, macros: list[str], commands: list[str]) -> None:
        lines = ["AC_INIT([size], [1])", *macros, "AC_CONFIG_FILES([commands])", "AC_OUTPUT\n"]
        self.write("configure.ac", "\n".join(lines))
        self.write("commands.in", "\n".join(commands))
        self.output("aclocal")
        self.output("autoconf")
        self.output("./configure")
        self.output("sh", "-e", "commands")

    @needs_macros
    def test_autoconfs_ax_mpi(self) -> None:
        routes = [("C", "MPICC", "size.c"), ("C++", "MPICXX", "size.cc")]
        if HAS_FORTRAN:
            routes.append(("Fortran", "MPIFC", "size.f90"))
        self.autoconf(
            [f"AC_LANG([{name}])\nMPILIBS=\nAX_MPI([], [exit 1])" for name, _, _ in routes],
            [f"@{wrapper}@ {source} @MPILIBS@ -o {wrapper}" for _, wrapper, source in routes],
        )
        self.assert_runs(*(f"./{wrapper}" for _, wrapper, _ in routes))

    @needs_macros
    def test_autoconfs_ax_prog_cc_mpi(self) -> None:
        self.autoconf(["AX_PROG_CC_MPI([true], [], [exit 1])"], ["@CC@ size.c @LIBS@"])
        self.assert_runs("./a.out")


if __name__ == "__main__":
    unittest.main()
