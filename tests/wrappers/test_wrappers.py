"""The compiler wrappers, in the build folder and in an installation that has been moved."""

import os
import unittest

from building import HAS_FORTRAN, SOURCE, BuildTest, needs_fortran
from launch import BUILD

MPICC = BUILD / "bin" / "mpicc"
MPIFORT = BUILD / "bin" / "mpifort"
COMPILE_FLAGS = [f"-I{BUILD}/include"]
SEARCH_FLAGS = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-Wl,--enable-new-dtags"]
LINK_FLAGS = [*SEARCH_FLAGS, "-lmpi_abi"]


class Commands(BuildTest):
    def test_each_question_gets_its_flags(self) -> None:
        for question, expected in (
            ("-show", ["cc", *COMPILE_FLAGS, *LINK_FLAGS]),
            ("--showme", ["cc", *COMPILE_FLAGS, *LINK_FLAGS]),
            ("-link-info", ["cc", *COMPILE_FLAGS, *LINK_FLAGS]),
            ("-compile-info", ["cc", *COMPILE_FLAGS]),
            ("-show-compile-info", COMPILE_FLAGS),
            ("-show-link-info", LINK_FLAGS),
            ("--showme:command", ["cc"]),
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
        for flag in ("-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-dc", "-ptx"):
            with self.subTest(flag):
                expected = ["cc", flag, "a.c", *COMPILE_FLAGS]
                self.assertEqual(self.shown(MPICC, flag, "-show", "a.c"), expected)

    def test_a_flag_for_the_linker_is_not_taken_for_the_compilers(self) -> None:
        self.assertIn("-lmpi_abi", self.shown(MPICC, "-show", "a.o", "-Xlinker", "-E"))

    def test_the_user_may_choose_rpath_over_runpath(self) -> None:
        for flags, tag in (([], "(RUNPATH)"), (["-Wl,--disable-new-dtags"], "(RPATH)")):
            self.output(MPICC, "size.c", *flags)
            self.assertIn(tag, self.output("readelf", "--dynamic", "a.out"))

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
        for name in ("mpicxx", "mpic++"):
            self.assertEqual(self.shown(BUILD / "bin" / name, "-show", **choices)[0], "nvcc")
        self.assertEqual(self.shown(MPICC, "-show", "-cc=clang", **choices)[0], "clang")
        self.assertEqual(self.shown(MPICC, "-show", WEFT_CC=" ")[0], "cc")

    def test_a_wrapper_that_is_named_as_its_own_compiler_ends(self) -> None:
        self.output(MPICC, "-c", "size.c", WEFT_CC=str(MPICC))

    def test_a_missing_compiler_is_named_with_the_remedy(self) -> None:
        result = self.attempt(MPICC, "size.c", WEFT_CC="no-such-compiler")
        self.assertEqual(result.returncode, 127)
        self.assertRegex(result.stderr, r"\Ampicc: .*no-such-compiler.*WEFT_CC")

    def test_the_compilers_status_is_the_wrappers(self) -> None:
        self.assertEqual(self.attempt(MPICC, "-c", "absent.c").returncode, 1)


class Fortran(BuildTest):
    @needs_fortran
    def test_the_three_wrappers_add_only_paths_and_libraries(self) -> None:
        expected = ["other", *COMPILE_FLAGS, *SEARCH_FLAGS, "-lweft_fortran", "-lmpi_abi"]
        for name in ("mpifort", "mpif90", "mpif77"):
            self.assertEqual(self.shown(BUILD / "bin" / name, "-show", WEFT_FC="other"), expected)

    @needs_fortran
    def test_the_compiler_that_built_the_modules_gets_no_warning(self) -> None:
        compiler = self.output(MPIFORT, "-showme:command").strip()
        result = self.attempt(MPIFORT, "-c", "size.f90", WEFT_FC=f"env {compiler}")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    @needs_fortran
    def test_another_compiler_is_named_with_the_remedy_and_still_runs(self) -> None:
        self.write("other", 'printf "\\nGNU Fortran (Other 7.5.0-3) 7.5.0\\n"')
        result = self.attempt(MPIFORT, "-c", "size.f90", WEFT_FC="sh other")
        self.assertRegex(result.stderr, r"\Ampifort: .*is GNU Fortran 7\. .*WEFT_FC.* FC ")
        self.assertIn("7.5.0", result.stdout)

    @needs_fortran
    def test_a_missing_compiler_is_named_with_the_remedy(self) -> None:
        result = self.attempt(MPIFORT, "size.f90", WEFT_FC="no-such-compiler")
        self.assertEqual(result.returncode, 127)
        self.assertRegex(result.stderr, r"\Ampifort: .*no-such-compiler.*gfortran.*WEFT_FC.\n\Z")

    def test_a_build_without_fortran_says_so(self) -> None:
        result = self.attempt(
            "cmake", "-S", SOURCE, "-B", "out", "-DWEFT_CUDA=OFF", FC="no-such-compiler"
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("no Fortran bindings", result.stderr)
        result = self.attempt("out/bin/mpifort", "size.f90")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, "built without Fortran.*gfortran")


class Installations(BuildTest):
    def test_a_moved_installation_builds_and_runs_programs(self) -> None:
        programs = self.install("moved, with spaces")
        self.output(programs / "mpicc", "-c", "size.c")
        self.output(programs / "mpicc", "size.o", "-o", "size")
        self.output(programs / "mpicxx", "size.cc", "-o", "size++")
        self.assertIn(str(programs.parent), self.output("ldd", "size"))
        self.assert_runs("./size", "./size++")
        if HAS_FORTRAN:
            self.output(programs / "mpifort", "size.f90", "-o", "size-fortran")
            self.assert_runs("./size-fortran")

    def test_a_link_to_the_wrapper_finds_the_installation(self) -> None:
        (self.folder / "link").symlink_to(os.path.relpath(MPICC, self.folder))
        self.assertEqual(self.shown("./link", "-showme:compile"), COMPILE_FLAGS)

    def test_the_shown_command_builds_when_split_at_spaces(self) -> None:
        shown = self.output(self.install("plain") / "mpicc", "-show", "size.c", "-o", "size")
        self.assertNotRegex(shown, r"""["']|\.so""")
        self.output(*shown.split())
        self.assertEqual(self.output("./size"), "1\n")


if __name__ == "__main__":
    unittest.main()
