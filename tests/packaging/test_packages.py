"""The .deb, the tarball and the module file. Nothing is installed on this machine."""

import os
import unittest
from pathlib import Path

from building import BuildTest, needs
from launch import BUILD

MODULES = Path("/usr/share/modules/init/bash")


class Packages(BuildTest):
    def package(self, generator: str, pattern: str) -> Path:
        self.output("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", ".")
        (package,) = self.folder.glob(pattern)
        return package

    def assert_builds_the_example(self, prefix: Path) -> None:
        self.use(prefix)
        self.output("mpicc", prefix / "share/doc/weft/examples/heat.c", "-o", "heat", "-lm")
        self.assertIn(f"{prefix}/lib/libmpi_abi.so.1", self.output("ldd", "heat"))
        self.assertIn("3 x 1 x 1 blocks", self.output("mpirun", "-n", 3, "./heat", 12))

    def test_the_tarball_works_wherever_it_is_unpacked(self) -> None:
        prefix = self.folder / "with spaces"
        prefix.mkdir()
        self.output("tar", "-xf", self.package("TGZ", "*.tar.gz"), "-C", prefix, "--strip=1")
        self.assert_builds_the_example(prefix)
        for path in prefix.glob("[bl]*/**/*"):
            if path.is_file() and not path.read_bytes().startswith((b"\x7fELF", b"!<arch>")):
                self.assertNotIn(str(BUILD), path.read_text(), path)

    @needs("dpkg-shlibdeps")
    def test_the_deb_takes_no_name_of_another_mpi(self) -> None:
        package = self.package("DEB", "*.deb")
        root = self.folder / "root"
        self.output("dpkg-deb", "--raw-extract", package, root)
        self.assertEqual(sorted(os.listdir(root / "DEBIAN")), ["control", "md5sums"])
        self.assertRegex(self.output("dpkg-deb", "--field", package, "Depends"), "hwloc.*pmix")
        self.assertEqual(sorted(os.listdir(root)), ["DEBIAN", "opt", "usr"])
        links = [path for path in (root / "usr").rglob("*") if path.is_symlink() or path.is_file()]
        self.assertIn(root / "usr/bin/mpicc.weft", links)
        for link in links:
            self.assertIn("weft", link.name)
            self.assertTrue((root / link.readlink().relative_to("/")).exists(), link)
        self.assert_builds_the_example(root / "opt" / "weft")

    @unittest.skipUnless(MODULES.exists(), "environment-modules is not installed")
    def test_the_module_file_loads_through_a_link_and_unloads(self) -> None:
        prefix = self.install("with spaces").parent
        self.environment["PATH"] = os.environ["PATH"]
        (self.folder / "modules").mkdir()
        (self.folder / "modules" / "weft").symlink_to(prefix / "share" / "modulefiles" / "weft")
        script = f"""
            source {MODULES}
            module use modules
            before=$PATH
            module load weft
            command -v mpicc
            mpicc size.c && mpirun -n 2 ./a.out
            pkg-config --exists weft && echo found
            module unload weft
            [ "$PATH" = "$before" ]
        """
        self.assertEqual(self.output("bash", "-c", script), f"{prefix}/bin/mpicc\n2\n2\nfound\n")


if __name__ == "__main__":
    unittest.main()
