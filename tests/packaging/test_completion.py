"""Shell completion, by pressing Tab in real shells."""

import os
import pty
import re
import select
import subprocess
import unittest

from building import SOURCE, BuildTest, needs
from launch import BUILD

SCRIPTS = SOURCE / "packaging" / "completion"

# What is typed before Tab, and the last word of the line after it.
CASES = {
    "mpirun --report-bind": "--report-bindings",
    "mpiexec -n 4 --bind-to l3": "l3cache",
    "mpirun --host a:4,b:4 -genv A -b --allow-run": "--allow-run-as-root",
    "mpirun --hostfile unique_fi": "unique_file",
    "mpirun -wdir unique": "unique_folder",
    "mpirun -x UNIQUE_V": "UNIQUE_VARIABLE",
    "mpirun -n 2 mpifor": "mpifort",
    "mpirun -n 2 ./a.out unique_fi": "unique_file",
    "mpirun -n 2 ./a.out --report-bind": "--report-bind",
    "weft-info --j": "--json",
}


class Completion(BuildTest):
    def setUp(self) -> None:
        super().setUp()
        self.use(BUILD)
        self.environment |= {"UNIQUE_VARIABLE": "1", "HOME": str(self.folder), "TERM": "dumb"}
        (self.folder / "unique_folder").mkdir()
        self.write("unique_file", "")

    def assert_completes(self, shell: list[str], setup: str, cases: dict[str, str]) -> None:
        ours, theirs = pty.openpty()
        process = self.enterContext(
            subprocess.Popen(
                ["setsid", "--ctty", *shell],
                cwd=self.folder,
                env=self.environment,
                **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
            )
        )
        self.addCleanup(process.kill)
        self.addCleanup(os.close, ours)
        os.close(theirs)

        def answer(keys: str) -> str:
            """Types the keys, which must make the shell print a line in << >> and prompt again."""
            os.write(ours, keys.encode())
            shown = ""
            while not (found := re.search(r"<<([^%]*)>>.*ready>", shown, re.S)):
                self.assertTrue(select.select([ours], [], [], 60)[0], shown)
                shown += os.read(ours, 4096).decode()
            return found[1]

        answer(f"{setup}; show() {{ printf '<<%s>>\\n' \"$*\"; }}; PS1='ready>'; show\n")
        for typed, expected in cases.items():
            with self.subTest(typed):
                last = answer(f"{typed}\t\x01show \n").split()[-1]
                self.assertEqual(last.rstrip("/"), expected)

    def test_bash(self) -> None:
        more = {"mpirun ./a.out : --bind-to=l3": "--bind-to=l3cache"}
        self.assert_completes(["bash", "--norc"], f"source '{SCRIPTS}/weft.bash'", CASES | more)

    @needs("zsh")
    def test_zsh(self) -> None:
        (self.folder / "_weft").symlink_to(SCRIPTS / "weft.zsh")
        setup = "bindkey -e; fpath=($PWD $fpath); autoload compinit; compinit -u -D"
        self.assert_completes(["zsh", "-f"], setup, CASES)


if __name__ == "__main__":
    unittest.main()
