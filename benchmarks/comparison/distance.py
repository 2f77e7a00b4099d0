"""Sorts samples by how far apart the two cores were, so that like is compared with like."""

from __future__ import annotations

import math
from itertools import accumulate
from statistics import median
from typing import NamedTuple

from .results import GROUPS, PAIRED_GROUPS, Results, Sample

# Two distances are told apart when one is this many times the other.
SEPARATION = 2.0
# A distance that is seen less often than this is a disturbance.
SMALLEST_SHARE = 0.03


class Distance(NamedTuple):
    """The range of a cache line's crossing times, in seconds, that count as one distance."""

    name: str
    typical: float = 0
    shortest: float = 0
    longest: float = math.inf

    def holds(self, sample: Sample) -> bool:
        return all(self.shortest <= seen < self.longest for seen in (sample.before, sample.after))


def best_split(crossings: list[float]) -> int:
    """Where to cut sorted times so that the two parts' logarithms vary least within each."""
    sums = list(accumulate(map(math.log, crossings)))
    count = len(crossings)

    def contrast(cut: int) -> float:
        lower = sums[cut - 1] / cut
        upper = (sums[-1] - sums[cut - 1]) / (count - cut)
        return cut * (count - cut) * (upper - lower) ** 2

    return max(range(1, count), key=contrast)


def classify(crossings: list[float]) -> list[Distance]:
    """Near and far if the crossing times fall in two heaps, and otherwise one nameless distance."""
    if len(crossings) < 2:
        return [Distance("")]
    crossings = sorted(crossings)
    cut = best_split(crossings)
    near = median(crossings[:cut])
    far = median(crossings[cut:])
    share = min(cut, len(crossings) - cut) / len(crossings)
    if far < SEPARATION * near or share < SMALLEST_SHARE:
        only = median(crossings)
        return [Distance("", only, only / SEPARATION, only * SEPARATION)]
    boundary = math.sqrt(near * far)
    return [
        Distance("near", near, near / SEPARATION, boundary),
        Distance("far", far, boundary, far * SEPARATION),
    ]


def find_distances(results: Results) -> dict[str, list[Distance]]:
    """The distances at which each group is compared."""
    seen = classify(
        [
            sample.after
            for (row, _), samples in results.samples.items()
            if row.group in PAIRED_GROUPS
            for sample in samples
        ]
    )
    return {group: seen if group in PAIRED_GROUPS else [Distance("")] for group in GROUPS}


def median_at(samples: list[Sample], distance: Distance) -> float | None:
    """The median of the samples that began and ended at this distance, if there are any."""
    times = [sample.seconds for sample in samples if distance.holds(sample)]
    return median(times) if times else None
