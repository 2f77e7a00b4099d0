"""The PMI-1 client, against a server that is stricter or more broken than the real ones."""

import socket
import unittest

from launch import BUILD, MPIRUN
from pmi_server import Server

RANK = BUILD / "tests/launcher/scripted_rank"
RELATIVE = BUILD / "tests/processes/relative"
STEPS = [RANK, "init", "barrier", "place", "finalize"]
LOOPBACK = {"UCX_NET_DEVICES": "lo", "UCX_TLS": "tcp"}
MPI_ERR_SERVICE = 51


class Client(unittest.TestCase):
    def assert_runs(self, server, env=LOOPBACK):
        for rank, result in enumerate(server.run(STEPS, env)):
            expected = (0, f"{rank} of {server.size}\n", "")
            self.assertEqual((result.returncode, result.stdout, result.stderr), expected)
            self.assertEqual(server.requests[rank]["finalize"], 1)

    def assert_refuses(self, server, words, env=None):
        result = server.run(STEPS, {**LOOPBACK, **(env or {})})[0]
        self.assertGreater(result.returncode, 0)
        self.assertRegex(result.stderr, f"MPI_Init: .*{words}")

    def test_ranks_on_one_host_need_no_barrier(self):
        server = Server(3, "(vector,(0,1,3))")
        self.assert_runs(server)
        self.assertEqual([requests["barrier_in"] for requests in server.requests], [0] * 3)

    def test_addresses_fit_the_shortest_values(self):
        self.assert_runs(Server(3, "(vector,(0,2,1))", value_bytes=64))

    def test_no_rank_asks_about_every_other(self):
        server = Server(16, "(vector,(0,2,8))")
        self.assert_runs(server)
        self.assertLess(max(map(len, server.fetched)), 12)

    def test_without_a_mapping_only_rank_0_asks_where_the_others_are(self):
        server = Server(7)
        self.assert_runs(server)
        self.assertEqual([len(keys) for keys in server.fetched[1:]], [1] * 6)

    def test_a_mapping_that_makes_no_sense_counts_as_none(self):
        self.assert_runs(Server(3, "(vector,(0,2"))

    def test_a_server_that_fails_gets_a_message(self):
        for command, answer, words in (
            ("init", "", "one MPI program for each rank"),
            ("init", "cmd=response_to_init rc=1 pmi_version=2", "does not speak PMI-1.1"),
            ("get_maxes", "cmd=maxes keylen_max=64 vallen_max=8", "vallen_max=8"),
            ("get_appnum", "\x1b[2Jnonsense", r'has answered "[^\x1b]*nonsense"'),
            ("put", "cmd=put_result rc=1", 'has answered "cmd=put_result rc=1"'),
            ("barrier_in", "", "has closed the connection"),
        ):
            with self.subTest(command=command, answer=answer):
                size = 2 if command in ("put", "barrier_in") else 1
                self.assert_refuses(
                    Server(size, "(vector,(0,2,1))", answers={command: answer}), words
                )

    def test_wrong_variables_are_named(self):
        self.assert_refuses(Server(1), 'PMI_RANK is "5" and PMI_SIZE is "1"', {"PMI_RANK": "5"})
        closed = {"PMI_FD": "99", "PMI_SIZE": "4"}
        self.assert_refuses(Server(1), "PMI_FD is not an open socket.*close_fds=False", closed)
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            for port in "nonsense", f"127.0.0.1:{deaf.getsockname()[1]}":
                stale = {"PMI_FD": "", "PMI_PORT": port, "PMI_ID": "0"}
                self.assert_refuses(Server(1), f"PMI_PORT={port} .* unset them", stale)

    def test_a_server_that_keeps_no_names_gives_the_class_for_that(self):
        result = Server(1).run([RELATIVE, "publish=it"])[0]
        self.assertRegex(result.stdout, f"error {MPI_ERR_SERVICE}: .* pass the port's name itself")

    def test_a_job_that_a_task_starts_with_mpirun_leaves_the_connection_alone(self):
        server = Server(1)
        result = server.run([MPIRUN, "-n", 2, *STEPS])[0]
        self.assertCountEqual(result.stdout.splitlines(), ["0 of 2", "1 of 2"], result.stderr)
        self.assertEqual(server.requests[0].total(), 0)

    def test_a_program_that_a_rank_runs_is_a_job_of_its_own(self):
        for result in Server(2, "(vector,(0,1,2))").run(
            [RANK, "init", f"system={RANK} init place finalize", "barrier", "finalize"]
        ):
            self.assertEqual((result.returncode, result.stdout), (0, "0 of 1\n"), result.stderr)


if __name__ == "__main__":
    unittest.main()
