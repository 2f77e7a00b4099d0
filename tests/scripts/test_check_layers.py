"""scripts/check-layers passes includes that go down, and fails on all others."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "check-layers"


def check(folder, header):
    """Checks a tree whose one file is in `folder` and includes `header`."""
    with tempfile.TemporaryDirectory() as source:
        Path(source, folder).mkdir(parents=True)
        Path(source, folder, "file.c").write_text(f"\n#include {header}\n")
        return subprocess.run([sys.executable, SCRIPT, source], capture_output=True, text=True)


class CheckLayers(unittest.TestCase):
    def test_includes_that_keep_the_order_pass(self):
        for folder, header in (
            ("p2p", '"base/error.h"'),
            ("p2p", '"engine/request.h"'),
            ("op", '"datatype/datatype.h"'),
            ("base", "<sys/mman.h>"),
        ):
            with self.subTest(folder=folder, header=header):
                result = check(folder, header)
                self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_an_include_that_goes_up_or_sideways_is_named(self):
        for folder, header in (
            ("base", '"engine/request.h"'),
            ("base", "<engine/request.h>"),
            ("base", '"../engine/request.h"'),
            ("transport/shared", '"engine/request.h"'),
            ("datatype", '"op/op.h"'),
            ("io", '"rma/window.h"'),
        ):
            with self.subTest(folder=folder, header=header):
                result = check(folder, header)
                self.assertEqual(result.returncode, 1)
                self.assertIn(f"{folder}/file.c:2: ", result.stderr)

    def test_an_unknown_folder_is_named(self):
        result = check("extras", "<stdio.h>")
        self.assertEqual(result.returncode, 1)
        self.assertIn("extras: unknown folder", result.stderr)


if __name__ == "__main__":
    unittest.main()
