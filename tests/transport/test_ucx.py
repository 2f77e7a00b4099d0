"""When UCX is loaded, and what it is allowed to do to the process."""

import contextlib
import signal
import tempfile
import unittest
from pathlib import Path

import cluster
from launch import BUILD, UCX, mpirun

PROGRAM = BUILD / "tests/transport/loaded"
TROUBLES = BUILD / "tests/transport/troubles"


class Ucx(unittest.TestCase):
    def report(self, settings):
        result = mpirun("-n", 2, PROGRAM, env=settings)
        self.assertEqual(result.returncode, 0, result.stderr)
        found = {"library": [], "handler": [], "setting": [], "connections": [], "keepalive": []}
        for line in result.stdout.splitlines():
            kind, value = line.split(" ", 1)
            found[kind].append(value)
        found["library"] = " ".join(found["library"])
        return found

    def each_version(self):
        yield UCX
        if cluster.CONDA_PREFIX.exists():
            with cluster.newer_ucx() as folder:
                yield UCX | {"LD_LIBRARY_PATH": folder}

    @contextlib.contextmanager
    def site_file(self, text):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "ucx.conf").write_text(text)
            yield {"UCX_CONFIG_DIR": folder}

    def assert_tame(self, settings):
        found = self.report(settings)
        self.assertIn("libucp", found["library"])
        self.assertNotRegex(found["library"], "_cuda|_gda")
        self.assertEqual(found["handler"], self.report({})["handler"])
        self.assertEqual(found["setting"], ["UCX_NET_DEVICES=lo"])
        return found

    def test_a_job_on_one_host_does_not_load_it(self):
        self.assertNotIn("libuc", self.report({})["library"])

    def test_it_takes_no_signal_and_leaves_no_setting(self):
        self.assert_tame(UCX)

    @unittest.skipUnless(cluster.CONDA_PREFIX.exists(), cluster.NO_PRTERUN)
    def test_the_newer_one_does_not_either_and_tries_no_cuda_module(self):
        with cluster.newer_ucx() as folder:
            settings = UCX | {"LD_LIBRARY_PATH": folder}
            self.assertIn(folder, self.assert_tame(settings)["library"])
            traced = settings | {"LD_DEBUG": "files"}
            self.assertNotIn("libuct_cuda", mpirun("-n", 2, PROGRAM, env=traced).stderr)
            allowed = traced | {"UCX_MODULES": "all"}
            self.assertIn("libuct_cuda", mpirun("-n", 2, PROGRAM, env=allowed).stderr)

    def test_the_users_settings_are_obeyed(self):
        found = self.report(UCX | {"UCX_HANDLE_ERRORS": "bt"})
        self.assertIn(str(int(signal.SIGSEGV)), found["handler"])
        self.assertIn("UCX_HANDLE_ERRORS=bt", found["setting"])

    def test_a_sites_file_is_obeyed(self):
        text = "[Ours]\n# UCX_DEBUG_SIGNO=SIGHUP\n\nUCX_HANDLE_ERRORS=bt\nUCX_TCP_KEEPCNT = 7"
        for settings in self.each_version():
            with self.subTest(settings), self.site_file(text) as site:
                self.assertIn("4", self.report(settings)["keepalive"])
                found = self.report(settings | site)
                self.assertIn("7", found["keepalive"])
                self.assertIn(str(int(signal.SIGSEGV)), found["handler"])
                self.assertNotIn(str(int(signal.SIGHUP)), found["handler"])
            with self.subTest(settings), self.site_file("UCX_TLS=self\n") as site:
                result = mpirun("-n", 2, PROGRAM, env=settings | site)
                self.assertIn("UCX cannot connect to rank", result.stderr)

    def test_its_log_stays_out_of_the_programs_output(self):
        for settings in self.each_version():
            result = mpirun("-n", 2, PROGRAM, env=settings | {"UCX_LOG_LEVEL": "info"})
            self.assertIn("UCX  INFO", result.stderr)
            self.assertNotIn("UCX  INFO", result.stdout)

    def test_an_error_of_its_own_is_not_blamed_on_the_peer(self):
        result = mpirun("-n", 2, TROUBLES, "unmapped", env=UCX | {"UCX_ZCOPY_THRESH": "0"})
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "rank 0 .*UCX has failed in this process: Bad address")
        self.assertNotIn("has died", result.stderr)

    def test_peers_are_connected_when_first_used(self):
        before, after = map(int, self.report(UCX)["connections"])
        self.assertEqual(before, int(self.report({})["connections"][0]))
        self.assertGreater(after, before)

    def test_without_it_one_message_says_what_to_install(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "libucs.so.0").write_text("not a library")
            result = mpirun("-n", 3, PROGRAM, env=UCX | {"LD_LIBRARY_PATH": folder})
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual(result.stderr.count("Install UCX"), 1, result.stderr)


if __name__ == "__main__":
    unittest.main()
