"""What emulation cannot show: the instructions that nvcc made of the kernels."""

import re
import sys
import unittest
from pathlib import Path

# The file that nvcc made on its way to the image that the library embeds.
PTX = Path(sys.argv.pop(1)).read_text()
INSTRUCTIONS = set(re.findall(r"^\s*\{?\s*(?:@!?%p\d+ )?([a-z]+(?:\.\w+)+)\s", PTX, re.MULTILINE))


def matching(pattern):
    return {instruction for instruction in INSTRUCTIONS if re.fullmatch(pattern, instruction)}


class Instructions(unittest.TestCase):
    def test_each_sum_and_product_is_rounded_by_itself(self):
        # An explicit rounding mode also forbids the driver's compiler to fuse them.
        self.assertEqual(
            matching(r"(add|sub|mul|mad|fma)\..*f\d+(x2)?") - {"sub.rn.f32", "sub.rn.f64"},
            {"add.rn.f32", "add.rn.f64", "mul.rn.f32", "mul.rn.f64"},
        )

    def test_nothing_is_flushed_to_zero(self):
        self.assertNotIn(".ftz", PTX)

    def test_minimum_and_maximum_are_not_those_of_the_device_which_drop_a_nan(self):
        self.assertEqual(matching(r"(min|max)\..*f\d+(x2)?"), set())

    def test_the_widest_word_moves_in_one_instruction(self):
        self.assertTrue(matching(r"ld\.global\.(v2\.[ub]64|v4\.[ub]32)"))
        self.assertTrue(matching(r"st\.global\.(v2\.[ub]64|v4\.[ub]32)"))

    def test_no_value_is_kept_in_a_threads_local_memory(self):
        self.assertEqual(matching(r"(ld|st)\.local\..*"), set())


if __name__ == "__main__":
    unittest.main()
