"""Jobs that mpirun gives to the real srun of a Slurm that has no PMIx plugin."""

import os
import re
import sys
import unittest
from pathlib import Path

import cluster
from cluster_hosts import FOLDER
from handed_off import BOTH, RANK, HandedOff, run, shell
from launch import MPIRUN, mpirun

# The rest does not depend on the plugin, and is left to the long form.
QUICK = ["pmi1", "dead_rank", "abort_gives", "skips", "knows_its_number"]


class SrunWithoutPmix(HandedOff, unittest.TestCase):
    # By itself this srun loses the code of an abort, so mpirun takes its place.
    launcher = [str(MPIRUN), "-H", "beta:2"]
    tag = "1: "

    def test_the_ranks_meet_through_pmi1(self) -> None:
        self.assert_lines(mpirun(*shell("echo $PMI_RANK $PMIX_RANK")), ["0", "1"])
        steps = [RANK, "init", "place", "barrier", "finalize"]
        result = mpirun(*BOTH, "-n", 5, "--map-by", "node", *steps)
        self.assert_lines(result, [f"{rank} of 5" for rank in range(5)])


def hide_pmix_plugin() -> None:
    """Gives Slurm's commands a folder with all the other plugins."""
    settings = run("scontrol", "show", "config").stdout
    [installed] = re.findall(r"(?m)^PluginDir *= (.*)", settings)
    (FOLDER / "plugins").mkdir()
    for plugin in Path(installed).iterdir():
        if "pmix" not in plugin.name:
            (FOLDER / "plugins" / plugin.name).symlink_to(plugin)
    configuration = FOLDER / "without-pmix.conf"
    text = Path(os.environ["SLURM_CONF"]).read_text()
    configuration.write_text(f"{text}PluginDir={FOLDER}/plugins\n")
    os.environ["SLURM_CONF"] = str(configuration)


if __name__ == "__main__":
    cluster.enter_allocation()
    hide_pmix_plugin()
    chosen = [] if os.environ.get("TEST_LONG") else [f"-k{name}" for name in QUICK]
    unittest.main(argv=[*sys.argv, *chosen])
