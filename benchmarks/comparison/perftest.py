"""Times rows with ucx_perftest, on the cluster's first host, and prints what `measure` would.

Its arguments are: PERFTEST TEST MEASURE CORE CORE ROW_NAME...
"""

from __future__ import annotations

import csv
import subprocess
import sys
import time
from pathlib import Path

PORT = 13337
SAMPLES = 3

# By row: the end of the test's name, and its flags. A sample is the mean of a short run, as it is
# in `measure`. The median of single trips, which ucx_perftest also gives, is about a tenth lower.
TESTS = {
    "ping-pong 8 B": ("lat", "-s 8 -w 500 -n 50"),
    "1 MB in a window of 16": ("bw", "-s 1000000 -O 16 -w 16 -n 64"),
}


def is_listening(server: subprocess.Popen[bytes]) -> bool:
    sockets = Path(f"/proc/{server.pid}/net/tcp").read_text()
    return f":{PORT:04X} 00000000:0000 0A" in sockets


def take_sample(perftest: str, interface: str, row: str, probe: list[str]) -> str:
    """Needs no binding, since each host has one core."""
    suffix, flags = TESTS[row]
    serve = ["on-beta", perftest, "-p", str(PORT)]
    ask = [perftest, "beta", "-p", str(PORT), "-f", "-v", "-t", f"{interface}_{suffix}"]
    server = subprocess.Popen(serve, stdout=subprocess.DEVNULL)
    while not is_listening(server):
        time.sleep(0.002)
    before = float(subprocess.check_output(probe))
    output = subprocess.check_output([*ask, *flags.split()], text=True)
    after = float(subprocess.check_output(probe))
    server.wait()
    table = csv.DictReader(line for line in output.splitlines() if line.count(",") > 1)
    return f"sample {float(next(table)['overall_lat']) / 1e6} {before} {after}"


def main() -> None:
    perftest, interface, measure, core, other_core, *rows = sys.argv[1:]
    for row in rows:
        for _ in range(SAMPLES):
            print(take_sample(perftest, interface, row, [measure, core, other_core]))
        print("correct", flush=True)


if __name__ == "__main__":
    main()
