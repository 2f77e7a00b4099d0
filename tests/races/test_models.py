"""spin searches every interleaving of the models of the rings, the slots, wake-ups and the lock."""

import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from launch import quick_or_long

# Which ranks of slots.pml may sleep. With both, late stores are too slow for the quick form.
READER, WRITER, BOTH = "SLEEPY=1", "SLEEPY=4", "SLEEPY=5"


def errors_in(model, *definitions):
    # With late stores, room for two records gives more states than fit in 20 GB.
    room = 1 if "LATE_STORES" in definitions else quick_or_long(1, 2)
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"-D{name}" for name in (*definitions, f"ROOM={room}")]
        for command in (
            ["spin", *flags, "-a", Path(__file__).with_name(model)],
            ["cc", "-w", f"-O{quick_or_long(0, 2)}", "-DSAFETY", "-o", "pan", "pan.c"],
            ["./pan", "-m100000", "-w22"],
        ):
            report = subprocess.check_output(command, cwd=folder, text=True)
    errors = int(re.search(r"errors: (\d+)", report)[1])
    assert errors or not re.search("not completed|too small", report), report
    print(model, *definitions, re.search(r"(\S+) states, stored", report)[1], "states")
    return errors


class Models(unittest.TestCase):
    def test_a_ring_loses_nothing(self):
        self.assertEqual(errors_in("ring.pml"), 0)

    def test_no_wake_up_is_lost_where_stores_are_seen_at_once(self):
        self.assertEqual(errors_in("doorbell.pml"), 0)

    def test_a_late_store_is_found_by_the_second_look(self):
        self.assertEqual(errors_in("doorbell.pml", "LATE_STORES", "SECOND_LOOK"), 0)

    def test_the_lock_excludes_and_no_hand_over_is_lost(self):
        self.assertEqual(errors_in("background.pml"), 0)
        self.assertEqual(errors_in("background.pml", "SECOND_THREAD"), 0)

    def test_a_slot_is_read_whole_and_in_its_own_phase(self):
        self.assertEqual(errors_in("slots.pml"), 0)
        self.assertEqual(errors_in("slots.pml", "LATE_STORES"), 0)

    def test_no_rank_sleeps_through_a_slot_or_its_release(self):
        self.assertEqual(errors_in("slots.pml", BOTH), 0)
        for sleepy in [BOTH] if quick_or_long(False, True) else [READER, WRITER]:
            self.assertEqual(errors_in("slots.pml", sleepy, "LATE_STORES", "SECOND_LOOK"), 0)

    def test_each_safeguard_is_needed(self):
        for fault in (
            ("ring.pml", "FAULT_NO_SPARE_LINE"),
            ("ring.pml", "FAULT_NO_CLEARING"),
            ("ring.pml", "FAULT_NO_RELEASE"),
            ("ring.pml", "FAULT_EARLY_CONSUME"),
            ("doorbell.pml", "FAULT_WRITER_UNANNOUNCED"),
            ("doorbell.pml", "FAULT_LATE_ANNOUNCEMENT"),
            ("doorbell.pml", "FAULT_LATE_DRAIN"),
            ("doorbell.pml", "LATE_STORES"),
            ("doorbell.pml", "LATE_STORES", "SECOND_LOOK", "FAULT_NO_SWEEP"),
            ("slots.pml", "FAULT_NO_RELEASE"),
            ("slots.pml", "FAULT_EARLY_RELEASE"),
            ("slots.pml", "FAULT_IGNORES_BUSY_FLAG"),
            ("slots.pml", "FAULT_IGNORES_BUSY_POOL"),
            ("slots.pml", "FAULT_FORGETS_A_READER"),
            ("slots.pml", "FAULT_ONE_LOOK_AT_FLAG"),
            ("slots.pml", "LATE_STORES", "FAULT_MESSAGE_OVERTAKES"),
            ("slots.pml", READER, "FAULT_NO_LAST_LOOK"),
            ("slots.pml", READER, "LATE_STORES"),
            ("slots.pml", WRITER, "LATE_STORES"),
            ("slots.pml", WRITER, "FAULT_WRITER_UNANNOUNCED"),
            ("slots.pml", WRITER, "FAULT_LATE_CLEARING"),
            ("background.pml", "FAULT_NO_MEMBARRIER"),
            ("background.pml", "FAULT_ONE_MEMBARRIER"),
            ("background.pml", "FAULT_STAYS_ARMED"),
            ("background.pml", "FAULT_LATE_PROMISE"),
            ("background.pml", "FAULT_EARLY_LOOK"),
            ("background.pml", "FAULT_ONE_TRY"),
        ):
            with self.subTest(fault):
                self.assertGreater(errors_in(*fault), 0)


if __name__ == "__main__":
    unittest.main()
