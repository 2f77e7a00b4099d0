"""What sources and configure scripts that were written for other libraries expect of mpi.h."""

import re
import shutil
import unittest

from building import BuildTest
from launch import BUILD

REPLACEMENTS = {
    "MPI_Address": "MPI_Get_address",
    "MPI_Type_struct": "MPI_Type_create_struct",
    "MPI_Type_hvector": "MPI_Type_create_hvector",
    "MPI_Type_hindexed": "MPI_Type_create_hindexed",
    "MPI_Type_extent": "MPI_Type_get_extent",
    "MPI_Type_lb": "MPI_Type_get_extent",
    "MPI_Type_ub": "MPI_Type_get_extent",
    "MPI_Errhandler_create": "MPI_Comm_create_errhandler",
    "MPI_Errhandler_get": "MPI_Comm_get_errhandler",
    "MPI_Errhandler_set": "MPI_Comm_set_errhandler",
    "MPI_LB": "MPI_Type_create_resized",
    "MPI_UB": "MPI_Type_create_resized",
    "MPI_COMBINER_STRUCT_INTEGER": "MPI_COMBINER_STRUCT",
}

HANDLES = ("Comm", "Errhandler", "File", "Group", "Info", "Message", "Op", "Request", "Session")
CONVERSIONS = [
    f"MPI_{kind}_{way}" for kind in (*HANDLES, "Type", "Win", "Status") for way in ("c2f", "f2c")
]

# A call through a pointer reaches the library's function, and a plain call is inlined.
CONVERTS_BOTH_WAYS = """
#include <mpi.h>
#ifndef MPI_H_ABI
#error "mpi.h does not say that it has the standard ABI."
#endif
int main(void)
{
    MPI_Fint (*volatile to_fortran)(MPI_Comm) = MPI_Comm_c2f;
    MPI_Comm (*volatile to_c)(MPI_Fint) = MPI_Comm_f2c;
    MPI_Comm copy;
    MPI_Init(0, 0);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    int right = to_c(MPI_Comm_c2f(copy)) == copy && MPI_Comm_f2c(to_fortran(copy)) == copy;
    MPI_Finalize();
    return !right;
}
"""

STRICT = ("-Wall", "-Wextra", "-pedantic", "-Wundef", "-Wcast-qual", "-Wshadow", "-Werror")
STRICT_CXX = ("-Wold-style-cast", "-Wzero-as-null-pointer-constant")
COMPILERS = [pair for pair in (("gcc", "g++"), ("clang", "clang++")) if shutil.which(pair[0])]


def evaluating(names: list[str]) -> str:
    statements = "".join(f"    if (take(0, {name})) return 1;\n" for name in names)
    return f"#include <mpi.h>\nint take(int, ...);\nint f(void)\n{{\n{statements}return 0;\n}}\n"


class Header(BuildTest):
    def setUp(self) -> None:
        super().setUp()
        self.use(BUILD)

    def test_no_constant_gives_a_warning_in_any_dialect(self) -> None:
        header = (BUILD / "include" / "mpi.h").read_text()
        constants = re.findall(r"^#define (MPIX?_\w+) +\S", header, re.M)
        removed = re.findall(r"^enum \{ (\w+) WEFT_REMOVED", header, re.M)
        self.assertIn("MPI_COMM_WORLD", constants)
        self.write("all.c", evaluating([name for name in constants if name not in removed]))
        for c, cxx in COMPILERS:
            for words in (
                (c, "-std=c89", "-Wstrict-prototypes"),
                (c, "-std=c17"),
                (cxx, "-xc++", "-std=c++98", "-Wold-style-cast"),
                (cxx, "-xc++", "-std=c++17", *STRICT_CXX),
            ):
                with self.subTest(words):
                    self.output("mpicc", "-c", *STRICT, "all.c", WEFT_CC=" ".join(words))

    def test_a_removed_name_compiles_with_a_warning_that_names_its_replacement(self) -> None:
        self.write("old.c", evaluating(list(REPLACEMENTS)))
        for c, cxx in COMPILERS:
            for compiler in (c, f"{cxx} -xc++"):
                result = self.attempt("mpicc", "-c", "old.c", WEFT_CC=compiler)
                self.assertEqual(result.returncode, 0, result.stderr)
                for old, new in REPLACEMENTS.items():
                    self.assertRegex(result.stderr, rf"warning: .*\b{old}\b.*Use {new}\.", compiler)

    def test_configure_finds_the_conversions_by_linking_without_the_header(self) -> None:
        names = [prefix + name for prefix in ("", "P") for name in CONVERSIONS]
        declarations = "".join(f"char {name}(void);\n" for name in names)
        calls = " + ".join(f"{name}()" for name in names)
        self.write("conftest.c", f"{declarations}int main(void) {{ return {calls}; }}\n")
        self.output("mpicc", "conftest.c")

    def test_the_librarys_conversions_agree_with_the_inlined_ones(self) -> None:
        self.write("both.c", CONVERTS_BOTH_WAYS)
        self.output("mpicc", "both.c")
        self.output(self.mpirun, "-n", 1, "./a.out")


if __name__ == "__main__":
    unittest.main()
