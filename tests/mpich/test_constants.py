"""Weft's idea of MPICH's ABI is what MPICH's own header and library say."""

import re
import unittest

from building import SOURCE
from launch import BUILD
from mpich_peer import MPICH, MpichTest

# No function takes or gives these, or they are addresses in MPICH's library.
NOT_TRANSLATED = {"MPI_ABI_VERSION", "MPI_ABI_SUBVERSION", "MPI_T_PVAR_ALL_HANDLES"}
NOT_TRANSLATED |= {"MPI_UNWEIGHTED", "MPI_WEIGHTS_EMPTY", "MPI_DUP_FN", "MPI_COMM_DUP_FN"}
NOT_TRANSLATED |= {"MPI_TYPE_DUP_FN", "MPI_WIN_DUP_FN"}
NOT_TRANSLATED |= {f"MPI_COMBINER_{name}_INTEGER" for name in ("HVECTOR", "HINDEXED", "STRUCT")}
ALIASES = {"MPI_C_COMPLEX": "MPI_C_FLOAT_COMPLEX", "MPI_LONG_LONG_INT": "MPI_LONG_LONG"}


def rows(path: str) -> dict[str, str]:
    text = (SOURCE / path).read_text()
    return dict(re.findall(r"^(MPI\w+) +(\S+)", text, re.MULTILINE))


class Constants(MpichTest):
    def values(self, include: object, names: list[str]) -> dict[str, int]:
        prints = "".join(f'printf("%d\\n", (int)(long){name});\n' for name in names)
        self.write("show.c", f"#include <mpi.h>\n#include <stdio.h>\nint main(void) {{{prints}}}")
        self.output("cc", "-w", f"-I{include}", "show.c")
        return dict(zip(names, map(int, self.output("./a.out").split()), strict=True))

    def test_each_constant_is_in_the_table_or_is_the_same_in_both(self) -> None:
        header = "".join(path.read_text() for path in (MPICH / "include").glob("mpi*.h"))
        known = set(re.findall(r"\w+", header)) - NOT_TRANSLATED
        table = rows("src/mpich/constants.txt")
        others = [name for name in rows("src/api/constants.txt") if name in known - set(table)]
        standard = self.values(BUILD / "include", others)
        expected = {name: (int(text, 0) + 2**31) % 2**32 - 2**31 for name, text in table.items()}
        expected |= standard | {alias: expected[name] for alias, name in ALIASES.items()}
        self.assertGreater(len(expected), 350)
        actual = self.values(MPICH / "include", list(expected))
        self.assertEqual(actual.items() ^ expected.items(), set())

    def exported(self, library: object) -> set[str]:
        listing = self.output("nm", "--dynamic", "--defined-only", library)
        return set(re.findall(r" (P?MPI_\w+)$", listing, re.MULTILINE))

    def test_every_standard_name_of_mpichs_library_is_exported(self) -> None:
        wanted = self.exported(MPICH / "lib/libmpi.so.12")
        self.assertGreater(len(wanted), 1000)
        self.assertEqual(wanted - self.exported(BUILD / "lib/libmpi.so.12"), set())


if __name__ == "__main__":
    unittest.main()
