"""pip installs Weft beside the binary mpi4py wheel, in a fresh virtual environment.

The quick form packs what is already built. The long forms, which TEST_LONG asks for, build Weft
again: as the wheel that carries its libraries, and from the git URL of this checkout's last commit.
"""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from building import HAS_FORTRAN, SOURCE, BuildTest
from launch import BUILD

WHEELS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "weft" / "wheels"
LONG = "TEST_LONG" in os.environ

JOB = """
from mpi4py import MPI
print(MPI.COMM_WORLD.allreduce(1), "Weft" in MPI.Get_library_version())
"""

POOL = """
from mpi4py.futures import MPIPoolExecutor
if __name__ == "__main__":
    with MPIPoolExecutor(2) as pool:
        print(sum(pool.map(abs, range(-4, 0))))
"""

# It stands in for Weft's CMakeLists.txt, so that nothing is compiled.
PREBUILT = f"""
cmake_minimum_required(VERSION 3.20)
project(Prebuilt NONE)
install(SCRIPT "{BUILD}/cmake_install.cmake")
install(SCRIPT "{SOURCE}/packaging/wheel_links.cmake")
"""

# Runs a command where the libraries that are named first, their plug-ins and the checkout are gone.
HIDING = """
set -e
for library in $1; do mount --bind /dev/null "$library"; done
for folder in /usr/lib/*/pmix2 /usr/lib/*/hwloc "$2"; do
    [ ! -d "$folder" ] || mount -t tmpfs none "$folder"
done
shift 2
exec "$@"
"""


def run_long(*words: object) -> None:
    """For a command that compiles Weft."""
    subprocess.run([str(word) for word in words], check=True, stdin=subprocess.DEVNULL)


@unittest.skipUnless(any(WHEELS.glob("mpi4py-*.whl")), "scripts/test has not fetched mpi4py")
class Wheel(BuildTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("job.py", JOB)
        self.write("pool.py", POOL)
        self.environment |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": WHEELS.as_uri()}
        self.prefix = self.folder / "with spaces"
        self.output("python3", "-m", "venv", self.prefix)
        self.use(self.prefix)

    def assert_works(self, *place: object) -> None:
        """The words of `place` go in front of each command."""
        for launcher, size in (["mpirun", "-n", "3"], 3), (["mpirun", "-n", "1"], 1), ([], 1):
            result = self.attempt(*place, *launcher, "python", "job.py")
            outcome = (result.returncode, result.stdout, result.stderr)
            self.assertEqual(outcome, (0, f"{size} True\n" * size, ""))
        for wrapper, source in [("mpicc", "size.c")] + [("mpifort", "size.f90")] * HAS_FORTRAN:
            self.output(*place, wrapper, source)
            self.assertEqual(self.output(*place, "mpiexec", "-n", 3, "./a.out"), "3\n" * 3)
            self.assertIn(f"{self.prefix}/lib/libmpi_abi.so.1", self.output("ldd", "a.out"))

    def assert_spawns(self) -> None:
        self.assertEqual(self.output("python", "pool.py"), "10\n")

    def test_a_wheel_of_this_build_works_and_uninstalls(self) -> None:
        self.write("CMakeLists.txt", PREBUILT)
        prebuilt = f"--config-settings=cmake.source-dir={self.folder}"
        self.output("pip", "install", "mpi4py", SOURCE, prebuilt)
        self.assert_works()
        self.assert_spawns()

        libraries = [path.read_bytes() for path in self.prefix.glob("lib/*.so*")]
        self.assertEqual(len(set(libraries)), len(libraries), "a link has become a copy")
        self.output("pip", "uninstall", "--yes", "weft-mpi")
        self.assertEqual([*self.prefix.glob("bin/mpi*"), *self.prefix.glob("lib/lib*")], [])

    @unittest.skipUnless(LONG, "it builds Weft")
    def test_the_git_url_works(self) -> None:
        run_long(self.prefix / "bin/pip", "install", "mpi4py", f"git+{SOURCE.as_uri()}")
        self.assert_works()
        self.assert_spawns()

    @unittest.skipUnless(LONG and os.geteuid() == 0, "it builds Weft, and needs root")
    def test_the_built_wheel_needs_no_library_of_this_machine(self) -> None:
        run_long(SOURCE / "scripts/wheel")
        (wheel,) = SOURCE.glob("build-wheel/dist/*-py3-none-manylinux*.whl")
        self.output("pip", "install", "mpi4py", wheel)
        licenses = self.prefix.glob("lib/python*/*/weft_mpi-*.dist-info/licenses/*/*")
        self.assertEqual({path.parent.name for path in licenses}, {"hwloc", "libevent", "pmix"})

        known = self.output("/sbin/ldconfig", "--print-cache")
        hidden = re.findall(r"=> (\S*/lib(?:pmix|hwloc|event[^.]*|uc[mpst]|dw)\.\S*)", known)
        bare = ("unshare", "--mount", "sh", "-c", HIDING, "sh", " ".join(hidden), SOURCE)
        shutil.copy(BUILD / "bin/mpirun", self.folder / "unrepaired")
        self.assertIn("libpmix", self.attempt(*bare, "./unrepaired", "true").stderr)
        self.assert_works(*bare)

        # UCX is the machine's own.
        over_ucx = ("mpirun", "-n", 3, "-x", "WEFT_TRANSPORT=ucx", "python", "job.py")
        self.assertIn("Install UCX", self.attempt(*bare, *over_ucx).stderr)
        self.assertEqual(self.output(*over_ucx, UCX_NET_DEVICES="lo"), "3 True\n" * 3)
        self.assert_spawns()


class MissingPackages(unittest.TestCase):
    def test_the_build_names_them_all_and_how_to_install_them(self) -> None:
        with tempfile.TemporaryDirectory() as empty:
            variables = os.environ | {"PKG_CONFIG_LIBDIR": empty, "PKG_CONFIG_PATH": ""}
            result = subprocess.run(
                ["cmake", "-S", SOURCE, "-B", empty], env=variables, capture_output=True, text=True
            )
        self.assertEqual(result.returncode, 1)
        message = " ".join(result.stderr.split())
        self.assertRegex(
            message, r"headers of pmix\S*, hwloc\S*, ucx\S*, libdw\. .*apt-get install"
        )


if __name__ == "__main__":
    unittest.main()
