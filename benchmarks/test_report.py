"""The summary of benchmarks/compare, given samples whose ratios are known."""

import contextlib
import io
import unittest

from comparison import report
from comparison.results import Results, Row, Sample


def summarise(ratios: dict[str, list[float]]) -> tuple[dict[str, float], str]:
    """The chart's means and the summary, when each group has rows with these ratios."""
    results = Results()
    rows = []
    for group, own in ratios.items():
        for place, ratio in enumerate(own):
            row = Row(group, f"row {place}", place)
            rows.append(row)
            results.samples[row, "weft"].append(Sample(1, 1e-7, 1e-7))
            results.samples[row, "mpich"].append(Sample(ratio, 1e-7, 1e-7))
    names = {group: ["weft", "mpich"] for group in ratios}
    with contextlib.redirect_stdout(io.StringIO()) as output:
        means = report.print_report(results, rows, names, each=False)
    return means, " ".join(output.getvalue().partition("## Summary")[2].split())


class Summary(unittest.TestCase):
    def test_many_ranks_come_first_with_one_mean_and_applications_second(self) -> None:
        groups = ("messages", "applications", "6-ranks", "8-ranks", "24-ranks")
        means, text = summarise(dict(zip(groups, ([1], [3], [4], [0.5], [4]), strict=True)))
        self.assertEqual(list(means)[:2], ["6, 8 and 24 ranks", "applications"])
        self.assertIn("| 6, 8 and 24 ranks | 2.00 | 0.50 (row 0, 8-ranks) | 1 | 3 of 3 |", text)

    def test_the_joint_mean_needs_all_three_groups(self) -> None:
        means, _ = summarise({"6-ranks": [2], "24-ranks": [3]})
        self.assertEqual(means, {"6-ranks": 2, "24-ranks": 3})

    def test_queues_and_dup_are_listed_apart_and_not_charted(self) -> None:
        means, text = summarise({"queues-and-dup": [50], "collectives": [2]})
        self.assertEqual(means, {"collectives": 2})
        self.assertRegex(text, r"collectives.*apart.*queues-and-dup \| 50.00")

    def test_ratios_under_nine_tenths_are_counted(self) -> None:
        _, text = summarise({"messages": [0.5, 0.89, 0.9, 2]})
        self.assertIn("| 0.50 (row 0) | 2 | 4 of 4 |", text)


class Checkpoints(unittest.TestCase):
    def test_the_growth_is_the_time_at_216_ranks_over_that_at_8(self) -> None:
        results = Results()
        rows = [Row("checkpoint-8", "cube", 0), Row("checkpoint-216", "cube", 0)]
        for row, seconds in zip(rows, (200e-6, 300e-6), strict=True):
            results.samples[row, "weft"].append(Sample(seconds))
        with contextlib.redirect_stdout(io.StringIO()) as output:
            report.print_report(results, rows, {row.group: ["weft"] for row in rows}, each=False)
        self.assertIn("| cube | Weft | 200 | 300 | 1.50 |", " ".join(output.getvalue().split()))


if __name__ == "__main__":
    unittest.main()
