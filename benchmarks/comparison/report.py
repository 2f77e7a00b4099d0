"""Prints the results as Markdown."""

from __future__ import annotations

import math
from collections import defaultdict
from statistics import geometric_mean, median

from .distance import Distance, find_distances, median_at
from .libraries import BARE, BASELINE, TITLES, WEFT
from .perftest import TESTS
from .results import (
    APART,
    CHECKPOINT_GROUPS,
    CROWDED_RANKS,
    GROUPS,
    MANY_RANK_GROUPS,
    MANY_RANKS,
    MANY_WITHOUT_MPI,
    OVERLAP_GROUPS,
    PAIRED_GROUPS,
    WAKING_GROUPS,
    WITHOUT_MPI,
    Results,
    Row,
)

NOTHING = "-"
AGAINST_BASELINE = ", against the baseline"
# The summary counts the ratios that are under this.
BEHIND = 0.9


class Comparison:
    """The libraries' median times on one row at one distance."""

    def __init__(self, results: Results, row: Row, distance: Distance, names: list[str]) -> None:
        self.row = row
        self.distance = distance
        self.times: dict[str, float] = {}
        self.failed = [name for name in names if (row, name) in results.failures]
        self.unsampled: list[str] = []
        for name in (name for name in names if name not in self.failed):
            seconds = median_at(results.samples[row, name], distance)
            if seconds is None:
                self.unsampled.append(name)
            else:
                self.times[name] = seconds

    def best_peer(self) -> str | None:
        """None while a peer has no samples, since that one might be the best."""
        if any(name != WEFT for name in self.unsampled):
            return None
        peers = (name for name in self.times if name != WEFT)
        return min(peers, key=self.times.__getitem__, default=None)

    def ratio(self) -> float | None:
        peer = self.best_peer()
        return self.times[peer] / self.times[WEFT] if peer and WEFT in self.times else None

    def label(self) -> str:
        return qualified(self.row.name, self.distance)

    def time_cell(self, name: str) -> str:
        if name in self.failed:
            return "failed"
        return microseconds(self.times[name]) if name in self.times else NOTHING

    def cells(self) -> list[str]:
        peer = self.best_peer()
        ratio = self.ratio()
        return [
            self.time_cell(WEFT),
            f"{self.time_cell(peer)} {TITLES[peer]}" if peer else NOTHING,
            f"{ratio:.2f}" if ratio else NOTHING,
        ]


# By title, the comparisons of each row at each distance.
Tables = dict[str, list[list[Comparison]]]


def qualified(text: str, distance: Distance) -> str:
    return f"{text}, {distance.name}" if distance.name else text


def microseconds(seconds: float) -> str:
    """Three significant digits, or the whole number if that has more."""
    value = seconds * 1e6
    decimals = max(0, 2 - math.floor(math.log10(value)))
    return f"{value:,.{decimals}f}"


def print_table(heading: list[str], lines: list[list[str]]) -> None:
    widths = [
        max(len(line[column]) for line in (heading, *lines)) for column in range(len(heading))
    ]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    for name, *cells in (heading, rule, *lines):
        padded = [name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]
        print(f"| {' | '.join(padded)} |")
    print()


def print_ratios(table: list[list[Comparison]], distances: list[Distance]) -> None:
    heading = ["Row"]
    for distance in distances:
        heading += [qualified(title, distance) for title in ("Weft", "Best peer", "Ratio")]
    lines = [
        [line[0].row.name, *(cell for comparison in line for cell in comparison.cells())]
        for line in table
    ]
    print_table(heading, lines)


def print_each(table: list[list[Comparison]], names: list[str]) -> None:
    lines = [
        [comparison.label(), *map(comparison.time_cell, names)]
        for line in table
        for comparison in line
    ]
    print_table(["Row", *(TITLES[name] for name in names)], lines)


def print_omissions(results: Results, table: list[list[Comparison]]) -> None:
    rows_by_reason: defaultdict[str, list[str]] = defaultdict(list)
    for line in table:
        row = line[0].row
        for name in line[0].failed:
            reason = f"{TITLES[name]} failed ({results.failures[row, name]})"
            rows_by_reason[reason].append(row.name)
        for comparison in (comparison for comparison in line if comparison.unsampled):
            titles = ", ".join(TITLES[name] for name in comparison.unsampled)
            reason = (
                f"{qualified('Left out', comparison.distance)}, for want of samples from {titles}"
            )
            rows_by_reason[reason].append(row.name)
    for reason, rows in rows_by_reason.items():
        listed = "every row" if len(rows) == len(table) else "; ".join(rows)
        print(f"{reason}: {listed}.\n")


def summarise(title: str, table: list[list[Comparison]]) -> list[str]:
    """A line of the summary. Each row counts once, shared among its distances."""
    ratios = [{each: ratio for each in line if (ratio := each.ratio())} for line in table]
    measured = {each: ratio for line in ratios for each, ratio in line.items()}
    compared = f"{len(measured)} of {sum(map(len, table))}"
    if not measured:
        return [title, NOTHING, NOTHING, NOTHING, compared]
    mean = geometric_mean(geometric_mean(line.values()) for line in ratios if line)
    lowest = min(measured, key=measured.__getitem__)
    several_groups = len({line[0].row.group for line in table}) > 1
    label = f"{lowest.label()}, {lowest.row.group}" if several_groups else lowest.label()
    behind = sum(ratio < BEHIND for ratio in measured.values())
    return [title, f"{mean:.2f}", f"{measured[lowest]:.2f} ({label})", str(behind), compared]


def describe(distances: list[Distance]) -> str:
    if len(distances) > 1:
        times = " and ".join(f"{each.typical * 1e9:.0f} ns when {each.name}" for each in distances)
        return f" A cache line crossed between the cores in {times}."
    if distances[0].typical:
        return f" The cores were at one distance, {distances[0].typical * 1e9:.0f} ns."
    return ""


def print_section(
    title: str, results: Results, rows: list[Row], names: list[str], each: bool
) -> Tables:
    """Compares the libraries on rows of one group. Returns the table, for the summary."""
    distances = find_distances(results)[rows[0].group]
    table = [[Comparison(results, row, distance, names) for distance in distances] for row in rows]
    print(f"## {title[0].upper()}{title[1:]}\n\nMedian microseconds.{describe(distances)}\n")
    print_ratios(table, distances)
    if each:
        print_each(table, names)
    print_omissions(results, table)
    return {title: table}


def print_against_bare(results: Results, rows: list[Row], group: str) -> None:
    distances = find_distances(results)[group]
    many = MANY_WITHOUT_MPI.get(group)
    with_mpi = {many} if many else set(PAIRED_GROUPS) - {"applications", "network"}
    by_name = {row.name: row for row in rows if row.group in with_mpi}
    lines = []
    for bare in (row for row in rows if row.group == group):
        line = [bare.name]
        for distance in distances:
            pair = bare, by_name.get(bare.name.partition(":")[0])
            times = [row and median_at(results.samples[row, WEFT], distance) for row in pair]
            line += [microseconds(seconds) if seconds else NOTHING for seconds in times]
        lines.append(line)
    heading = f"{many} without MPI" if many else "Without MPI"
    print(f"## {heading}\n\nMedian microseconds.{describe(distances)}\n")
    titles = [qualified(title, distance) for distance in distances for title in ("Bare", "Weft")]
    print_table(["Row and way", *titles], lines)


def hidden_cell(results: Results, comparison: Comparison, name: str) -> str:
    if name not in comparison.times:
        return comparison.time_cell(name)
    with_work = comparison.times[name]
    without = median(sample.without_work for sample in results.samples[comparison.row, name])
    return f"{1 - with_work / without:.0%} ({microseconds(with_work)} / {microseconds(without)})"


def print_overlap(results: Results, rows: list[Row], names: list[str]) -> None:
    table = [[Comparison(results, row, Distance(""), names)] for row in rows]
    print(
        f"## {rows[0].group.capitalize()}\n\nThe share of the time that is hidden behind the work "
        "(median microseconds in MPI with work / with none).\n"
    )
    lines = [
        [comparison.row.name, *(hidden_cell(results, comparison, name) for name in names)]
        for (comparison,) in table
    ]
    print_table(["Row", *(TITLES[name] for name in names)], lines)
    print_omissions(results, table)


def print_waking(results: Results, rows: list[Row], names: list[str]) -> None:
    table = [[Comparison(results, row, Distance(""), names)] for row in rows]
    print(f"## {rows[0].group.capitalize()}\n\nMedian microseconds, after a wait of a second.\n")
    print_each(table, names)
    print_omissions(results, table)


def print_checkpoints(results: Results, rows: list[Row], names: list[str]) -> None:
    """One table for the rows of both groups, with how each library's cost grows."""
    table = [[Comparison(results, row, Distance(""), names)] for row in rows]
    found = {(each.row.name, each.row.group): each for (each,) in table}
    lines = []
    for row_name in dict.fromkeys(row.name for row in rows):
        pair = [found.get((row_name, group)) for group in CHECKPOINT_GROUPS]
        for name in names:
            few, many = (each and each.times.get(name) for each in pair)
            times = [each.time_cell(name) if each else NOTHING for each in pair]
            growth = f"{many / few:.2f}" if few and many else NOTHING
            lines.append([row_name, TITLES[name], *times, growth])
    print("## Checkpoints\n\nMedian microseconds of processor time a rank.\n")
    counts = [f"{CROWDED_RANKS[group]} ranks" for group in CHECKPOINT_GROUPS]
    print_table(["Row", "Library", *counts, "Growth"], lines)
    print_omissions(results, table)


def print_group(results: Results, rows: list[Row], names: list[str], each: bool) -> Tables:
    """Prints all that concerns one group. Returns its tables, for the summary."""
    group = rows[0].group
    libraries = [name for name in names if name not in BARE]
    if group in (*OVERLAP_GROUPS, *WAKING_GROUPS):
        (print_overlap if group in OVERLAP_GROUPS else print_waking)(results, rows, libraries)
        return {}
    tables: Tables = {}
    if libraries != [WEFT, BASELINE]:
        with_peers = [name for name in libraries if name != BASELINE]
        tables |= print_section(group, results, rows, with_peers, each)
    if {WEFT, BASELINE} <= set(names):
        title = group + AGAINST_BASELINE
        tables |= print_section(title, results, rows, [WEFT, BASELINE], each=False)
    bare = [row for row in rows if row.name in TESTS]
    if bare and BARE.keys() <= set(names):
        title = f"{group}, against bare UCX"
        tables |= print_section(title, results, bare, [WEFT, *BARE], each)
    return tables


def join_many_ranks(tables: Tables) -> Tables:
    """The rows of all the many-rank groups as one table, for each comparison that has them all."""
    joined = {}
    for suffix in ("", AGAINST_BASELINE):
        titles = [group + suffix for group in MANY_RANK_GROUPS]
        if all(title in tables for title in titles):
            joined[MANY_RANKS + suffix] = [line for title in titles for line in tables[title]]
    return joined


def print_summary(tables: Tables) -> dict[str, float]:
    """Returns the means for the chart."""
    lines = [summarise(*titled) for titled in {**join_many_ranks(tables), **tables}.items()]
    apart = [line for line in lines if line[0].startswith(APART)]
    main = [line for line in lines if line not in apart]
    heading = ["Group", "Geometric mean", "Lowest", f"Under {BEHIND}", "Ratios measured"]
    print("## Summary\n\nThe time of the best peer, or of the baseline, divided by Weft's.\n")
    if main:
        print_table(heading, main)
    if apart:
        print("Given apart, since the peers use a worse algorithm altogether:\n")
        print_table(heading, apart)
    charted = (MANY_RANKS, *GROUPS)
    return {title: float(mean) for title, mean, *_ in main if title in charted and mean != NOTHING}


def print_report(
    results: Results, rows: list[Row], names: dict[str, list[str]], each: bool
) -> dict[str, float]:
    """`names` gives those that took part in each group. Returns the means for the chart."""
    tables: Tables = {}
    for group in GROUPS:
        own = [row for row in rows if row.group == group]
        if own and group in (WITHOUT_MPI, *MANY_WITHOUT_MPI):
            print_against_bare(results, rows, group)
        elif own and group not in CHECKPOINT_GROUPS:
            tables |= print_group(results, own, names[group], each)
    if checkpoints := [row for row in rows if row.group in CHECKPOINT_GROUPS]:
        print_checkpoints(results, checkpoints, names[checkpoints[0].group])
    return print_summary(tables) if tables else {}
