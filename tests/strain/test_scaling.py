"""Ten times as many things may take ten times the work and memory, and little more."""

import re
import subprocess
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path

from launch import BUILD, mpirun, quick_or_long

FOLDER = BUILD / "tests" / "strain"
MOST_BYTES_EACH = 4096
SHARED_KIB_A_RANK = 5 * 1024


class Scaling(unittest.TestCase):
    def test_the_cost_of_one_thing_does_not_depend_on_how_many_there_are(self) -> None:
        costs = defaultdict(dict)
        with tempfile.TemporaryDirectory() as folder:
            command = ["valgrind", "--quiet", "--tool=callgrind", FOLDER / "scaling"]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, timeout=1200)
            for dump in Path(folder).glob("callgrind.out.*.*"):
                text = dump.read_text()
                name, count = re.search(r"Client Request: (.*)", text)[1].split()
                instructions = re.search(r"^totals: (\d+)", text, re.MULTILINE)[1]
                costs[name][int(count)] = int(instructions) // int(count)
        self.assertEqual(len(costs), 20)
        for name, by_count in sorted(costs.items()):
            (few, usual), (many, tenfold) = sorted(by_count.items())
            memory = int(subprocess.check_output([FOLDER / "scaling", name], timeout=60))
            print(f"{name}: {usual} instructions at {few}, {tenfold} at {many}; {memory} bytes")
            with self.subTest(name):
                # Beyond the spare requests each costs a malloc. A search would cost ten times.
                self.assertLess(tenfold, 2 * usual)
                self.assertLess(memory, MOST_BYTES_EACH)

    def test_a_rank_costs_little_more_among_ten_times_as_many(self) -> None:
        usual = quick_or_long(4, 32)
        figures = []
        for ranks in (usual, 10 * usual):
            done = mpirun("-n", ranks, FOLDER / "neighbours", "report_footprint", timeout=600)
            self.assertEqual(done.returncode, 0, done.stderr)
            print(f"{ranks} ranks: {done.stdout}", end="")
            figures.append([int(number) for number in re.findall(r"\d+", done.stdout)])
        (usual_private, _, usual_descriptors), (private, shared, descriptors) = figures
        self.assertLess(private, 2 * usual_private)
        self.assertIn(shared, range(1, SHARED_KIB_A_RANK))
        self.assertEqual(descriptors, usual_descriptors)

    def test_an_alltoallv_costs_a_rank_little_for_each_peer(self) -> None:
        """The limits are for the page tables on average, and for all that any rank adds."""
        ranks = quick_or_long(80, 500)
        for case in ("alltoallv_in_slots", "alltoallv_in_messages"):
            with self.subTest(case):
                done = mpirun("-n", ranks, FOLDER / "neighbours", case, timeout=600)
                self.assertEqual(done.returncode, 0, done.stderr)
                print(f"{case} among {ranks} ranks: {done.stdout}", end="")
                _, tables, most = map(int, re.findall(r"-?\d+", done.stdout))
                self.assertLess(tables, quick_or_long(120, 400))
                self.assertLess(most, quick_or_long(800, 2560))


if __name__ == "__main__":
    unittest.main()
