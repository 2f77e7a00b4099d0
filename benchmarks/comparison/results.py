"""What is measured, and what has been found so far."""

from collections import defaultdict
from typing import NamedTuple

# Its rows are named for a row of another group, a colon and a way, and only Weft starts them.
WITHOUT_MPI = "bare"
# The same for many ranks: each of these groups, with the group that its rows are named for.
MANY_WITHOUT_MPI = {"bare-6-ranks": "6-ranks", "bare-24-ranks": "24-ranks"}
# On its rows the peers use a worse algorithm altogether, so its ratios are given apart.
APART = "queues-and-dup"
# The groups in which two ranks have a core each, so the distance between them can be measured.
PAIRED_GROUPS = (
    "applications",
    "messages",
    APART,
    "threads",
    "one-sided",
    "collectives",
    "datatypes",
    WITHOUT_MPI,
    "files",
    "network",
)
# The rows of 24-ranks, with three ranks on each of eight hosts.
MANY_HOSTS = "8-hosts"
# The groups in which ranks share the two cores, and how many ranks each has.
CROWDED_RANKS = {
    "6-ranks": 6,
    "8-ranks": 8,
    "24-ranks": 24,
    "many-peers": 24,
    "bare-6-ranks": 6,
    "bare-24-ranks": 24,
    "crowded-files": 8,
    "checkpoint-8": 8,
    "checkpoint-216": 216,
    "crowded-network": 4,
    MANY_HOSTS: 24,
}
# These have the same rows, and the summary also gives one mean over all of them.
MANY_RANK_GROUPS = ("6-ranks", "8-ranks", "24-ranks")
MANY_RANKS = "6, 8 and 24 ranks"
NETWORK_GROUPS = ("network", "crowded-network", MANY_HOSTS, "overlap-network", "waking-network")
# The overlap and waking groups have goals of their own, so they give no ratio to the best peer.
OVERLAP_GROUPS = ("overlap", "overlap-network")
WAKING_GROUPS = ("waking", "waking-threads", "waking-network")
# These have the same rows, whose samples are processor time.
CHECKPOINT_GROUPS = ("checkpoint-8", "checkpoint-216")
START_UP = "start-up"
# Simulators give its figures, so it has no rows and no peers.
SCALE = "scale"
GROUPS = (*PAIRED_GROUPS, *CROWDED_RANKS, START_UP, *OVERLAP_GROUPS, *WAKING_GROUPS)


class SetupError(Exception):
    """The comparison cannot start. The message says what to do."""


class Row(NamedTuple):
    group: str
    name: str
    place: int  # how the timing program knows the row within its group


class Sample(NamedTuple):
    """One operation's time, and a cache line's time between the cores before and after it."""

    seconds: float
    before: float = 0
    after: float = 0
    without_work: float = 0  # in the overlap groups, where `seconds` is the time with work


class Results:
    """The samples, or the reason for having none, by row and library."""

    def __init__(self) -> None:
        self.samples: defaultdict[tuple[Row, str], list[Sample]] = defaultdict(list)
        self.failures: dict[tuple[Row, str], str] = {}
