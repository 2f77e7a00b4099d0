"""Jobs that spawn or meet other jobs on one machine: what they leave, and how they fail."""

import os
import signal
import unittest

from jobs import PATIENCE, JobTest, members_of
from launch import BUILD, MPIRUN, mpirun

RELATIVE = BUILD / "tests/processes/relative"
HEARS = f"{os.uname().nodename} hears {os.uname().nodename}"


class Spawning(JobTest):
    def finish(self, job, status):
        output, errors = (text.decode() for text in job.communicate(timeout=PATIENCE))
        self.assertEqual(job.returncode, status, output + errors)
        return output, errors

    def test_a_family_on_one_host_listens_on_loopback_and_leaves_nothing(self):
        script = [
            "spawn=2",
            "talk",
            "sockets",
            "disconnect",
            "say=child",
            ";",
            "talk",
            "sockets",
            "disconnect",
        ]
        for launcher in ([], [MPIRUN, "-n", 2]):
            variables = {**os.environ, "TMPDIR": str(self.folder)}
            job = self.start_command(*launcher, RELATIVE, *script, env=variables, cwd=self.folder)
            job.wait(PATIENCE)
            self.assertEqual(members_of(job.pid), [])
            output, errors = self.finish(job, 0)
            self.assertEqual(errors, "")
            self.assertEqual(set(output.splitlines()), {HEARS, "listens on 127.0.0.1", "child"})
            self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_child_that_dies_fails_its_connected_parent(self):
        result = mpirun("-n", 2, RELATIVE, "spawn=2", "die", ";", "listen")
        self.assertEqual(result.returncode, 3, result.stderr)
        self.assertRegex(result.stdout, "error 58: .*MPI_Recv: .* of a connected job.* has died")
        self.assertRegex(result.stderr, "in a spawned job, rank . was killed by signal 9")

    def test_a_child_that_dies_after_disconnecting_only_sets_the_status(self):
        note = self.folder / "note"
        job = self.start(
            RELATIVE, "spawn=1", "disconnect", "die", ";", "disconnect", f"await={note}", "say=fine"
        )
        self.read_until(job.stderr, "killed by signal 9")
        note.touch()
        output, errors = self.finish(job, 128 + signal.SIGKILL)
        self.assertEqual(set(output.splitlines()), {"fine"})
        self.assertIn("a spawned job ended with status 137", errors)

    def test_a_child_that_fails_with_a_shells_status_for_a_missing_program_has_failed(self):
        for code in (126, 127):
            child = ["disconnect", f"abort={code}"]
            result = mpirun("-n", 1, RELATIVE, "spawn=1", *child, ";", "disconnect")
            self.assertEqual(result.returncode, 1, result.stderr)
            self.assertIn(f"aborted the job with code {code}", result.stderr)

    def test_a_parent_that_dies_takes_its_children_along(self):
        for launcher, status in (([], -signal.SIGKILL), ([MPIRUN, "-n", 1], 128 + signal.SIGKILL)):
            job = self.start_command(*launcher, RELATIVE, "spawn=2", "listen", ";", "die")
            self.finish(job, status)
            self.wait_until(lambda session=job.pid: not members_of(session))

    def test_a_child_may_outlast_a_parent_that_has_finished(self):
        note = self.folder / "note"
        script = [
            "spawn=1",
            "disconnect",
            f"await={note}",
            "say=child",
            ";",
            "disconnect",
            "say=parent",
        ]
        job = self.start("-n", 1, RELATIVE, *script)
        self.read_until(job.stdout, "parent")
        note.touch()
        self.assertEqual(self.finish(job, 0), ("child\n", ""))

    def test_separate_mpiruns_connect_but_share_no_names(self):
        port = self.folder / "port"
        server = self.start("-n", 1, RELATIVE, "publish=it", f"accept={port}", "talk", "disconnect")
        client = mpirun("-n", 3, RELATIVE, f"connect={port}", "talk", "disconnect", "lookup=it")
        self.assertEqual(self.finish(server, 0), (f"{HEARS}\n" * 3, ""))
        self.assertEqual(client.stdout.count('"it" is not published'), 3, client.stderr)

    def test_a_server_hears_that_its_client_has_died(self):
        port = self.folder / "port"
        server = self.start("-n", 2, RELATIVE, f"accept={port}", "listen")
        mpirun("-n", 1, RELATIVE, f"connect={port}", "die")
        self.assertIn("rank 0 of a connected job", self.finish(server, 3)[0])


if __name__ == "__main__":
    unittest.main()
