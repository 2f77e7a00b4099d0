"""Collectives that span several hosts, with slots as the stage on each."""

import subprocess
import tempfile
import unittest
from collections.abc import Sequence

import cluster
from launch import BUILD

HOSTS = 6
# The host of each rank. More than four hosts make the trees rotate.
UNEVEN = (0, 0, 0, 1, 1, 2, 3, 3, 3, 4, 5)
SCATTERED = (1, 0, 2, 1, 3, 4, 0, 1)


def consecutive(*counts: int) -> list[int]:
    return [host for host, count in enumerate(counts) for _ in range(count)]


class Hosts(unittest.TestCase):
    def choices_of(self, program: str, hosts: Sequence[int], *settings: str) -> set[str]:
        """Runs a program, with any cases, and returns what it chose among all its ranks."""
        name, *cases = program.split()
        with tempfile.NamedTemporaryFile("w") as names:
            print(*(cluster.HOSTS[host] for host in hosts), sep="\n", file=names, flush=True)
            command = [
                *("salloc", "--quiet", f"--nodes={len(set(hosts))}", "env", *settings),
                *("UCX_NET_DEVICES=link0", "WEFT_TRACE=collectives"),
                *(f"SLURM_HOSTFILE={names.name}", "srun", "--mpi=pmix", "--overcommit"),
                *(
                    f"-n{len(hosts)}",
                    "--distribution=arbitrary",
                    BUILD / "tests/coll" / name,
                    *cases,
                ),
            ]
            done = subprocess.run(command, capture_output=True, text=True, timeout=240)
        lines = done.stderr.splitlines()
        others = [line for line in lines if "chooses " not in line and "cuts its" not in line]
        self.assertEqual(done.returncode, 0, "\n".join(others))
        chosen = (line.partition("chooses ")[2].split() for line in lines)
        return {words[0] for words in chosen if words[1:3] == ["for", str(len(hosts))]}

    # Each aligned group of four shares a host, and so halves in slots first.
    def test_a_medium_allreduce_is_halved(self) -> None:
        chosen = self.choices_of("shared/lengths", consecutive(4, 4, 4, 2), "TEST_CORES=256")
        self.assertIn("allreduce_halving", chosen)

    def test_uneven_hosts_with_too_few_cores(self) -> None:
        chosen = self.choices_of("shared/lengths", UNEVEN, "TEST_CORES=1")
        short = ("barrier", "bcast", "reduce", "gather", "scatter", "allgather", "alltoall")
        self.assertLessEqual({f"{name}_hosts" for name in short}, chosen)
        long = ("bcast", "reduce", "allreduce", "reduce_scatter")
        self.assertLessEqual({f"{name}_pipelined" for name in long}, chosen)

    def test_pipelines_of_many_segments_where_nothing_is_buffered(self) -> None:
        settings = ("WEFT_COLLECTIVES=long", "WEFT_SEGMENT=3000", "WEFT_EAGER_LIMIT=0")
        self.assertIn("allreduce_pipelined", self.choices_of("reductions", SCATTERED, *settings))

    def test_unequal_blocks_go_through_the_hosts(self) -> None:
        for program in ("movement", "misuse one_end_takes_a_long_block_for_a_short_one"):
            chosen = self.choices_of(program, SCATTERED, "WEFT_COLLECTIVES=short")
            self.assertLessEqual({"gatherv_hosts", "scatterv_hosts"}, chosen)


if __name__ == "__main__":
    cluster.enter(hosts=HOSTS)
    unittest.main()
