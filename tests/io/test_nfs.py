"""The tests of files on NFS, in the guest. Even and odd ranks have different clients."""

import os
import subprocess
import unittest
from pathlib import Path

import guest
from launch import BUILD, MPIRUN

PROGRAMS = BUILD / "tests" / "io"
MOUNTS = Path("/run/nfs")
VERSIONS = ("3", "4.2")
LONG = "TEST_LONG" in os.environ

long_only = unittest.skipUnless(LONG, "it is for the long form")


class Nfs(unittest.TestCase):
    def run_on(self, mounts: str, program: str, *cases: str, **variables: str) -> None:
        settings = [f"{name}={value}" for name, value in variables.items()]
        rank = ["on-nfs", mounts, "env", *settings, PROGRAMS / program, *cases]
        with self.subTest(mounts=mounts):
            job = subprocess.run(
                [MPIRUN, "--timeout", "600", "-n", "3", *rank],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            self.assertEqual((job.returncode, job.stdout), (0, ""), job.stdout)

    def test_two_clients_agree(self) -> None:
        for version in VERSIONS:
            self.run_on(version, "clients")

    def test_ranks_on_the_server_agree_with_a_client(self) -> None:
        for version in VERSIONS if LONG else VERSIONS[1:]:
            for server in (0, 1) if LONG else (0,):
                mounts = MOUNTS / f"{version}-and-server-{server}"
                mounts.mkdir()
                (mounts / str(server)).symlink_to(MOUNTS / "export")
                (mounts / str(1 - server)).symlink_to(MOUNTS / version / "1")
                self.run_on(mounts.name, "clients")

    def test_locks_that_stay_on_one_client_are_noticed(self) -> None:
        for client in ("0", "1"):
            folder = MOUNTS / "nolock" / client
            folder.mkdir(parents=True)
            options = "vers=3,mountproto=tcp,nolock,nosharecache"
            subprocess.run(
                ["mount.nfs", f"server:{MOUNTS}/export", folder, "-o", options], check=True
            )
        cases = ("only_atomic_mode_is_refused_without_locks", "reads_after_a_sync_are_fresh")
        self.run_on("nolock", "clients", *cases, TEST_NO_LOCKS="1")

    def test_random_views(self) -> None:
        for version in VERSIONS:
            self.run_on(version, "views", TEST_ROUNDS="60" if LONG else "4")

    @long_only
    def test_pointers_threads_and_atomic_mode(self) -> None:
        for version in VERSIONS:
            self.run_on(version, "files")

    @long_only
    @unittest.skipUnless((PROGRAMS / "device_files").exists(), "this build has no CUDA")
    def test_device_buffers(self) -> None:
        for version in VERSIONS:
            self.run_on(version, "device_files")


if __name__ == "__main__":
    guest.enter("--nfs", "--seconds", "3000" if LONG else "600")
    unittest.main()
