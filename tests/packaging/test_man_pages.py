"""The man pages, as man and groff show them."""

import re
import unittest

from building import SOURCE, BuildTest, needs
from launch import BUILD

PAGES = BUILD / "share" / "man"


def squeezed(text: str) -> str:
    return " ".join(text.split())


class ManPages(BuildTest):
    def page(self, name: str) -> str:
        return squeezed(self.output("man", "-M", PAGES, name, MANWIDTH="80", LC_ALL="C.UTF-8"))

    def test_each_function_has_a_page_with_the_prototype_of_mpi_h(self) -> None:
        header = (SOURCE / "include" / "mpi.h").read_text()
        prototypes = re.findall(r"(?<!typedef )\b(\w+ (MPI_\w+)\([^()]*\));$", header, re.M)
        self.assertGreater(len(prototypes), 664)
        for prototype, name in prototypes:
            text = (PAGES / "man3" / f"{name}.3").read_text()
            if text.startswith(".so "):
                text = (PAGES / text.split()[1]).read_text()
            self.assertIn(prototype, squeezed(text))

    def test_each_command_has_a_page(self) -> None:
        commands = {path.name for path in (BUILD / "bin").iterdir()}
        self.assertEqual({path.stem for path in (PAGES / "man1").iterdir()}, commands)

    def test_each_reference_leads_to_a_page(self) -> None:
        for path in PAGES.glob("*/*"):
            for name, section in re.findall(r"\\fB([^ ]+)\\fR\((\d)\)", path.read_text()):
                file = name.replace("\\", "") + f".{section}"
                self.assertTrue((PAGES / f"man{section}" / file).exists(), f"{file} in {path}")

    @needs("groff")
    def test_groff_warns_of_nothing(self) -> None:
        own = [path for path in PAGES.glob("*/*") if not path.read_text().startswith(".so ")]
        result = self.attempt("groff", "-man", "-Tutf8", "-ww", "-Wbreak", "-z", *own)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    @needs("man")
    def test_a_twin_has_its_own_synopses_and_parameters(self) -> None:
        page = self.page("MPI_Ibcast_c")
        for part in (
            "subroutine MPI_Ibcast(buffer, count, datatype, root, comm, request, & ierror)",
            "integer(kind=MPI_COUNT_KIND), intent(in) :: count",
            "type(MPI_Request), intent(out) :: request",
            "integer, intent(out) :: request",
            "request Receives a request",
            "MPI_Bcast(3), MPI_Bcast_init(3), weft-collectives(7)",
        ):
            self.assertIn(part, page)

    @needs("man")
    def test_the_commands_page_keeps_all_the_code_of_the_docs(self) -> None:
        for command, file in ("mpiexec", "mpirun.md"), ("mpifort", "compiling.md"):
            docs = (SOURCE / "docs" / "reference" / file).read_text()
            docs = re.sub(r"^#.*|```\w*|^\|.*\n\|---.*", "", docs, flags=re.M).replace(r"\|", "|")
            page = self.page(command)
            for code in re.findall("`([^`]+)`", docs):
                self.assertIn(squeezed(code), page)


if __name__ == "__main__":
    unittest.main()
