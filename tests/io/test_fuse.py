"""Files on FUSE. Even and odd ranks see one folder through different mounts of bindfs."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import cluster
from launch import BUILD, mpirun

CLIENTS = BUILD / "tests" / "io" / "clients"
IN_OWN_MOUNT = 'cd "$0/$((WEFT_RANK % 2))" && exec "$@"'


class Fuse(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(dir=BUILD)
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "store").mkdir()

    def mount(self, host: str, name: str) -> None:
        place = self.folder / name
        place.mkdir(exist_ok=True)
        subprocess.run([f"on-{host}", "bindfs", self.folder / "store", place], check=True)
        self.addCleanup(subprocess.run, [f"on-{host}", "umount", "--lazy", place], check=True)

    def run_cases(self, hosts: str, *cases: str) -> None:
        rank = ["sh", "-c", IN_OWN_MOUNT, self.folder, CLIENTS, *cases]
        # bindfs keeps each mount's locks to that mount.
        job = mpirun("-H", hosts, "--map-by", "node", *rank, env={"TEST_NO_LOCKS": "1"})
        errors = cluster.LAUNCHER_NOISE.sub("", job.stderr)
        self.assertEqual((job.returncode, errors), (0, ""), errors)

    def test_two_hosts_agree(self) -> None:
        for number, host in enumerate(cluster.HOSTS):
            self.mount(host, "mount")
            (self.folder / str(number)).symlink_to("mount")
        self.run_cases(
            "alpha:2,beta",
            "reads_after_a_sync_are_fresh",
            "separate_opens_are_fresh_after_a_sync",
            "only_a_job_across_hosts_bypasses_the_cache_of_fuse",
            "a_file_that_another_client_has_deleted_is_made_again",
            "only_atomic_mode_asks_for_locks",
            "only_atomic_mode_is_refused_without_locks",
            "several_hosts_may_only_read_a_file_on_afs",
        )

    def test_a_sync_drops_the_cache_of_a_job_on_one_host(self) -> None:
        self.mount("alpha", "0")
        self.mount("alpha", "1")
        self.run_cases("alpha:3", "separate_opens_are_fresh_after_a_sync")


def obstacle() -> str | None:
    """Why this machine cannot mount bindfs, if it cannot."""
    if not shutil.which("bindfs"):
        return "bindfs is not installed"
    with tempfile.TemporaryDirectory() as store, tempfile.TemporaryDirectory() as place:
        trial = subprocess.run(["bindfs", store, place], capture_output=True, text=True)
        if trial.returncode != 0:
            return f"FUSE is not allowed here: {trial.stderr.strip()}"
        subprocess.run(["umount", place], check=True)
    return None


if __name__ == "__main__":
    cluster.enter("--no-slurm")
    if reason := obstacle():
        print(f"Skipped: {reason}", file=sys.stderr)
        sys.exit(cluster.SKIPPED)
    unittest.main()
