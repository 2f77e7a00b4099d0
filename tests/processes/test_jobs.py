"""How jobs on one machine find each other, and what the end of one does to the others."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from launch import BUILD, LEAKY, MPIRUN

RELATIVE = BUILD / "tests/processes/relative"
ALONE = [RELATIVE]
LAUNCHED = [MPIRUN, "--timeout", 120, "-n", 2, RELATIVE]
LOST = "of a connected job"
KILLED = (-9, 128 + 9)


class Jobs(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, *words, **variables):
        job = subprocess.Popen(
            [str(word) for word in words],
            cwd=self.folder,
            env={**os.environ, **LEAKY, **variables},  # Some jobs end while still connected.
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.kill)
        return job

    def outcome(self, job):
        """The pipe ends only when every descendant has, so this also finds one that lingers."""
        output, _ = job.communicate(timeout=120)
        return job.returncode, output

    def assert_prints(self, job, *lines):
        status, output = self.outcome(job)
        self.assertEqual((status, sorted(output.splitlines())), (0, sorted(lines)))

    def test_separate_jobs_connect_by_the_name_of_a_port(self):
        heard = f"{os.uname().nodename} hears {os.uname().nodename}"
        server = self.start(*LAUNCHED, "accept=a", "talk", "disconnect", "accept=b", "talk")
        self.assert_prints(self.start(*LAUNCHED, "connect=a", "talk", "disconnect"), heard, heard)
        self.assert_prints(self.start(*ALONE, "connect=b", "talk"), heard, heard)
        self.assert_prints(server, heard, heard, heard)

    def test_a_connected_job_may_end_abruptly_once_it_has_finished(self):
        server = self.start(*LAUNCHED, "accept=port", "vanish")
        client = self.start(*LAUNCHED, "connect=port", "await=later")
        self.assert_prints(server)
        with self.assertRaises(subprocess.TimeoutExpired):
            client.wait(2)
        (self.folder / "later").touch()
        self.assert_prints(client)

    def test_a_connected_job_that_dies_fails_the_wait(self):
        server = self.start(*LAUNCHED, "accept=port", "talk", "die")
        status, output = self.outcome(self.start(*LAUNCHED, "connect=port", "talk", "listen"))
        self.assertEqual(status, 3, output)
        self.assertIn(LOST, output)
        self.assertIn(self.outcome(server)[0], KILLED)

    def test_a_job_that_has_disconnected_outlives_the_other(self):
        server = self.start(*ALONE, "accept=port", "disconnect", "die")
        client = self.start(*ALONE, "connect=port", "disconnect", "await=over", "say=alive")
        self.assertIn(self.outcome(server)[0], KILLED)
        (self.folder / "over").touch()
        self.assert_prints(client, "alive")

    def test_a_child_that_dies_ends_its_parent(self):
        for parent in (ALONE, LAUNCHED):
            status, output = self.outcome(self.start(*parent, "spawn=1", "die", ";", "listen"))
            self.assertNotEqual(status, 0)
            self.assertIn("in a spawned job, rank 0 was killed", output)

    def test_a_parent_that_dies_leaves_no_child(self):
        for parent in (ALONE, LAUNCHED):
            job = self.start(*parent, "spawn=2", "await=never", ";", "die")
            self.assertIn(self.outcome(job)[0], KILLED)

    def test_a_spawn_that_fails_does_not_fail_a_later_one(self):
        """Nor does it after the library has stopped and started again."""
        failing = ["forgive", "run=true", "spawn=1", ";"]
        working = [f"run={RELATIVE}", "spawn=1", "disconnect", ";", "disconnect", "say=met"]
        script = [*failing, *working, "restart", *failing, *working]
        status, output = self.outcome(self.start(*ALONE, *script))
        words = [line.split()[0] for line in output.splitlines()]
        self.assertEqual((status, words), (0, ["error", "met"] * 2), output)

    def test_children_get_their_words_as_text_and_their_parents_variables(self):
        words = ["say=$(id) `id` : -n 'a'", "show=HEIRLOOM", "show=WEFT_SIZE"]
        job = self.start(*LAUNCHED, "spawn=1", *words, ";", HEIRLOOM="a b")
        self.assert_prints(job, "$(id) `id` : -n 'a'", "HEIRLOOM is a b", "WEFT_SIZE is 1")

    def test_a_family_on_one_host_listens_only_on_loopback(self):
        status, output = self.outcome(self.start(*ALONE, "spawn=1", "sockets", ";", "sockets"))
        self.assertEqual((status, set(output.splitlines())), (0, {"listens on 127.0.0.1"}))

    def test_a_name_reaches_only_its_own_family(self):
        family = ["publish=it", "spawn=1", "lookup=it", "touch=ready", ";", "await=over"]
        publisher = self.start(*ALONE, *family)
        _, output = self.outcome(self.start(*ALONE, "await=ready", "lookup=it"))
        self.assertIn('"it" is not published', output)
        (self.folder / "over").touch()
        self.assert_prints(publisher, "found the port")


if __name__ == "__main__":
    unittest.main()
