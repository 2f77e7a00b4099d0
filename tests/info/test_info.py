"""weft-info, and the warning for a mistyped setting."""

import json
import os
import re
import unittest

import cluster
from building import HAS_FORTRAN, SOURCE, BuildTest
from launch import BUILD

WARNING = r"weft: {} is not a setting, and is ignored\. Did you mean {}\?[^\n]*\n"


class InfoTest(BuildTest):
    def setUp(self) -> None:
        super().setUp()
        self.use(BUILD)


class Info(InfoTest):
    def field(self, label: str, *command: object, **variables: str) -> str:
        (value,) = re.findall(
            f"^  {label}  +(.*)", self.output(*command, "weft-info", **variables), re.M
        )
        return value

    def test_the_version_is_the_wrappers(self) -> None:
        version = self.output("mpicc", "--showme:version")
        self.assertEqual(self.output("weft-info", "--version"), version)
        self.assertTrue(self.output("weft-info").startswith(version))

    def test_it_says_what_the_build_and_the_machine_have(self) -> None:
        has_cuda = "SUPPORT 1" in (BUILD / "include" / "mpi-ext.h").read_text()
        self.assertRegex(self.field("CUDA buffers"), "^yes" if has_cuda else "^no")
        self.assertRegex(self.field("Between hosts"), r"^UCX 1\.\d+")
        processor = max(os.sched_getaffinity(0))
        self.assertEqual(self.field("Allowed CPUs", "taskset", "-c", processor), str(processor))
        for label, count in (("Sockets", "2"), ("Cores", "6"), ("Hardware threads", "24")):
            self.assertEqual(self.field(label, HWLOC_SYNTHETIC="package:2 core:3 pu:4"), count)

    def test_a_ucx_that_cannot_be_loaded_is_reported(self) -> None:
        self.write("libucp.so.0", "")
        said = self.field("Between hosts", LD_LIBRARY_PATH=str(self.folder))
        self.assertRegex(said, "^none.*libucp.so.0")

    def test_it_loads_no_cuda_library_even_with_a_ucx_that_has_cuda(self) -> None:
        path = f"{BUILD}/stand-in:{cluster.CONDA_PREFIX}/lib"
        trace = self.attempt("weft-info", LD_DEBUG="files", LD_LIBRARY_PATH=path).stderr
        loaded = " ".join(re.findall(r"calling init: .*/(\S+)", trace))
        self.assertIn("libucp.so.0", loaded)
        self.assertNotRegex(loaded, "libcuda|_cuda|nvidia|OpenCL")

    def test_each_setting_has_its_value_and_help(self) -> None:
        text = self.output("weft-info", WEFT_EAGER_LIMIT="3K", WEFT_CC="ccache gcc")
        self.assertIn("  WEFT_EAGER_LIMIT=3K\n      The longest message", text)
        self.assertIn("  WEFT_COLLECTIVES=auto (default)\n", text)
        self.assertIn("  WEFT_CC=ccache gcc\n", text)

    def test_every_variable_in_the_sources_is_listed(self) -> None:
        used = set()
        for path in SOURCE.glob("src/**/*.c"):
            used.update(re.findall(r'(?:getenv\(|\{)"(WEFT_\w+)"(?:\)|, [^"])', path.read_text()))
        for wrapper in ("mpicc", "mpicxx", "mpifort"):
            used.update(re.findall(r"printenv (\w+)", (BUILD / "bin" / wrapper).read_text()))
        self.assertEqual(set(re.findall(r"^  (WEFT_\w+)", self.output("weft-info"), re.M)), used)

    def test_mistakes_are_named(self) -> None:
        result = self.attempt("weft-info", WEFT_SEGMENT="big", WEFT_STORE="auto")
        self.assertEqual(result.returncode, 2)
        self.assertRegex(result.stderr, WARNING.format("WEFT_STORE", "WEFT_STORES"))
        self.assertIn('WEFT_SEGMENT is "big"', result.stderr)
        self.assertEqual(self.attempt("weft-info", "--all").returncode, 2)


class Json(InfoTest):
    def report(self, *command: object, **variables: str) -> dict:
        return json.loads(self.output(*command, "weft-info", "--json", **variables))

    def test_it_has_the_build_the_machine_and_the_settings(self) -> None:
        report = self.report(HWLOC_SYNTHETIC="package:2 core:3 pu:4", WEFT_EAGER_LIMIT="3K")
        self.assertEqual(f"Weft {report['version']}\n", self.output("mpicc", "--showme:version"))
        self.assertEqual(report["mpi"], "5.0")
        has_cuda = "SUPPORT 1" in (BUILD / "include" / "mpi-ext.h").read_text()
        self.assertIs(report["cuda"]["supported"], has_cuda)
        self.assertEqual(report["fortran"] is not None, HAS_FORTRAN)
        self.assertTrue(os.path.exists(report["ucx"]["path"]))
        counts = [report["topology"][key] for key in ("sockets", "cores", "hardware_threads")]
        self.assertEqual(counts, [2, 6, 24])
        limit = report["settings"]["WEFT_EAGER_LIMIT"]
        self.assertEqual((limit["value"], limit["default"]), ("3K", "256K"))
        self.assertIsNone(report["settings"]["WEFT_CC"]["value"])

    def test_its_keys_are_those_of_the_docs(self) -> None:
        table = (SOURCE / "docs/reference/weft-info.md").read_text().partition("| Key |")[2]
        report = self.report()
        report["settings"] = report["settings"]["WEFT_CC"]
        inner = [key for value in report.values() if isinstance(value, dict) for key in value]
        self.assertEqual({*report, *inner}, set(re.findall(r"`([a-z]\w*)`", table)))

    def test_any_bytes_of_a_value_stay_inside_its_string(self) -> None:
        text = 'a"}, \\ %s\n\t\x01 é € 😀'
        for broken in b"", b"\xff", b"\x80\x80", b"\xc3", b"\xc0\xaf", b"\xed\xa0\x80":
            report = self.report(WEFT_CC=text + os.fsdecode(broken))
            self.assertEqual(report["settings"]["WEFT_CC"]["value"], text + "\ufffd" * len(broken))

    def test_faults_leave_it_whole(self) -> None:
        self.write("libucp.so.0", "")
        faults = {"LD_LIBRARY_PATH": str(self.folder), "WEFT_SEGMENT": "big"}
        result = self.attempt("weft-info", "--json", **faults)
        self.assertEqual(result.returncode, 2)
        self.assertIn('WEFT_SEGMENT is "big"', result.stderr)
        ucx = json.loads(result.stdout)["ucx"]
        self.assertIsNone(ucx["version"])
        self.assertIn("libucp.so.0", ucx["error"])

    def test_a_report_that_cannot_be_written_is_a_failure(self) -> None:
        self.assertEqual(self.attempt("sh", "-c", "weft-info --json >/dev/full").returncode, 1)


class Warnings(InfoTest):
    def setUp(self) -> None:
        super().setUp()
        self.output("mpicc", "size.c")

    def test_a_job_warns_once_and_runs(self) -> None:
        typo = ["WEFT_TRANSPROT", "ucx"]
        for command in (
            ["env", "=".join(typo), "./a.out"],
            ["env", "=".join(typo), "mpirun", "-n", 3, "./a.out", ":", "./a.out"],
            ["mpirun", "-n", 3, "env", "=".join(typo), "./a.out"],
            ["mpirun", "-genv", *typo, "./a.out", ":", "-env", *typo, "./a.out"],
            ["mpirun", "./a.out", *2 * [":", "-n", 2, "-env", *typo, "./a.out"]],
        ):
            with self.subTest(command):
                result = self.attempt(*command)
                self.assertEqual(result.returncode, 0)
                self.assertRegex(result.stderr, rf"\A{WARNING.format(typo[0], 'WEFT_TRANSPORT')}\Z")

    def test_real_names_get_no_warning(self) -> None:
        result = self.attempt("mpirun", "-n", 2, "./a.out", WEFT_FC="ifx", WEFT_ROOT="/opt/weft")
        self.assertEqual((result.stdout, result.stderr), ("2\n2\n", ""))


if __name__ == "__main__":
    unittest.main()
