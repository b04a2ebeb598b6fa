"""Reloads hold on to no memory. A leak check at exit would miss what is still in a list."""

import os
import signal
import unittest
from pathlib import Path

from browser import Browser
from lab import Lab
from origin import Origin

BALLAST = 100_000  # Bytes of each configuration.


class Reloads(unittest.TestCase):
    def test_memory_is_flat_over_100_reloads_some_invalid(self):
        def write(number):
            rule = f"{{X-Ballast: {number}{'x' * (BALLAST // 100)}}}"
            routes = "".join(f"- {{path: /{n}, request_headers: {{set: {rule}}}}}\n" for n in range(100))
            mistake = "mistake: 1" if number % 10 == 3 else ""
            (lab.folder / "levee.yaml").write_text(f"routes:\n{routes}{mistake}")

        def resident_after(numbers):
            for number in numbers:
                write(number)
                os.kill(lab.levee.pid, signal.SIGHUP)
                lab.levee.until(lambda: lab.levee.log().count("reloaded") == number)
                self.assertTrue(visitor.get("/kept").hit)
            pages = int(Path(f"/proc/{lab.levee.pid}/statm").read_text().split()[1])
            return pages * os.sysconf("SC_PAGE_SIZE")

        with Lab() as lab:
            write(0)
            # AddressSanitizer would keep what is freed, and stack frames that have returned.
            options = "ASAN_OPTIONS=quarantine_size_mb=0:detect_stack_use_after_return=0"
            program = ["env", options, os.environ["LEVEE_BINARY"]]
            visitor = Browser(lab.start_levee(Origin(lab).port, "--config", "levee.yaml", program=program))
            visitor.get("/kept")

            before = resident_after(range(1, 21))
            self.assertLess(resident_after(range(21, 121)) - before, 50 * BALLAST)


if __name__ == "__main__":
    unittest.main()
