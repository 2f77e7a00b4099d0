"""What the other processes of a machine can and cannot do to a job."""

import os
import re
import socket
import subprocess
import time
import unittest
from pathlib import Path

from jobs import PATIENCE, RANK, JobTest, as_user, members_of, shell
from launch import BUILD

OWNER, STRANGER = 60001, 60002

# Prints how many descriptors the socket of that abstract name hands over.
ASK_FOR_SEGMENT = """
import socket, sys
caller = socket.socket(socket.AF_UNIX)
caller.connect("\\0" + sys.argv[1])
print("connected", flush=True)
print(len(socket.recv_fds(caller, 1, 1)[1]))
"""


def listeners(job, kind):
    """The local addresses of the job's listening sockets. `kind` is a flag for ss."""
    members = set(members_of(job.pid))
    lines = subprocess.check_output(["ss", "-Hlnp", kind], text=True).splitlines()
    owned = [line for line in lines if members & set(map(int, re.findall(r"pid=(\d+)", line)))]
    return [line.split()[4 if kind == "-x" else 3] for line in owned]


def variables_of(process):
    entries = Path(f"/proc/{process}/environ").read_text().split("\0")
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)


class Privacy(JobTest):
    def start_held(self):
        """Starts two ranks, of which rank 0 waits for a line before it calls MPI_Init."""
        script = 'echo held; read -r _; exec "$0" init barrier finalize'
        job = self.start("-n", 2, *shell(script), RANK, stdin=subprocess.PIPE)
        self.read_until(job.stdout, "held", times=2)
        return job

    def call_server(self, job):
        (address,) = listeners(job, "-t")
        host, port = address.split(":")
        caller = socket.create_connection((host, int(port)))
        self.addCleanup(caller.close)
        return caller

    def test_silent_callers_do_not_hold_the_start_up(self):
        job = self.start_held()
        for _ in range(2 * PATIENCE):
            self.call_server(job)
        self.assertEqual(job.communicate(b"\n", timeout=PATIENCE)[1], b"")
        self.assertEqual(job.returncode, 0)

    def test_a_caller_that_falls_silent_is_dropped(self):
        job = self.start_held()
        self.call_server(job).send(b"?")
        job.communicate(b"\n", timeout=PATIENCE)
        self.assertEqual(job.returncode, 0)

    def test_a_caller_that_greets_a_byte_at_a_time_is_dropped(self):
        job = self.start_held()
        caller = self.call_server(job)
        with self.assertRaises(ConnectionError):
            # A greeting's header has 16 bytes, and PMIx waits for them all.
            for _ in range(15):
                caller.send(b"\0")
                time.sleep(0.7)
        job.communicate(b"\n", timeout=PATIENCE)
        self.assertEqual(job.returncode, 0)

    def test_a_job_on_one_host_listens_only_on_loopback(self):
        job = self.start("-n", 2, BUILD / "tests" / "strain" / "neighbours", "spawn_and_stay")
        self.read_until(job.stdout, "spawned")
        addresses = listeners(job, "-t") + listeners(job, "-u")
        self.assertGreater(len(addresses), 4)  # two servers, a port, and UCX in each process
        self.assertEqual({address.rsplit(":", 1)[0] for address in addresses}, {"127.0.0.1"})

    def test_a_process_without_the_jobs_secret_name_cannot_join(self):
        job = self.start_held()
        ours = next(v for v in map(variables_of, members_of(job.pid)) if v.get("WEFT_RANK") == "0")
        guess = {**ours, "PMIX_NAMESPACE": "weft." + 16 * "0"}
        done = subprocess.run([RANK, "init", "place"], env=guess, capture_output=True, timeout=60)
        self.assertIn(b"cannot reach the launcher", done.stderr)
        self.assertEqual(done.stdout, b"")
        job.communicate(b"\n", timeout=PATIENCE)
        self.assertEqual(job.returncode, 0)

    def test_a_tool_without_the_jobs_secret_name_cannot_spawn(self):
        job = self.start_held()
        ours = next(v for v in map(variables_of, members_of(job.pid)) if v.get("WEFT_RANK") == "0")
        words = [ours["PMIX_SERVER_URI4"], "touch", self.folder / "spawned"]
        tool = self.start_command(BUILD / "tests" / "strain" / "tool", *words)
        with self.assertRaises(subprocess.TimeoutExpired):
            tool.wait(2)
        job.communicate(b"\n", timeout=PATIENCE)
        self.assertEqual(job.returncode, 0)
        self.assertEqual(tool.communicate(timeout=PATIENCE)[0], b"")
        self.assertFalse((self.folder / "spawned").exists())

    def test_another_user_gets_none_of_a_jobs_memory(self):
        front, launcher, program = as_user(self, OWNER, RANK)
        stranger = as_user(self, STRANGER, RANK)[0]
        script = '[ $WEFT_RANK = 0 ] || read -r _ <go; exec "$0" init print=running flush sleep=60'
        os.mkfifo(self.folder / "go", 0o666)
        job = self.start_command(
            *front, launcher, "-n", 2, *shell(script), program, cwd=self.folder
        )

        # Rank 0 offers the segment while it waits for rank 1.
        def offers():
            return [name for name in listeners(job, "-x") if "segment" in name]

        self.wait_until(offers)
        name = offers()[0].removeprefix("@")
        asker = self.start_command(*stranger, "/usr/bin/python3", "-c", ASK_FOR_SEGMENT, name)
        self.assertEqual(asker.communicate(timeout=PATIENCE), (b"connected\n0\n", b""))
        (self.folder / "go").write_text("\n")
        self.read_until(job.stdout, "running", times=2)

        files = [path for pid in members_of(job.pid) for path in Path(f"/proc/{pid}/fd").iterdir()]
        segments = [path for path in files if os.readlink(path) == "/memfd:weft (deleted)"]
        self.assertEqual(len(segments), 2)
        for path in segments:
            for user, status in ((front, 0), (stranger, 1)):
                reading = subprocess.run([*user, "head", "-c1", path], capture_output=True)
                self.assertEqual(reading.returncode, status, reading.stderr)


if __name__ == "__main__":
    unittest.main()
