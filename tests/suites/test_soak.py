"""A short run of scripts/soak, and proof that each of its checks can fail."""

import os
import re
import subprocess
import sys
import unittest

from lab import HERE


class Soak(unittest.TestCase):
    def soak(self, *options):
        """Returns the exit status, the output, and how often each check failed."""
        # What a sanitizer holds back for itself would look like a leak.
        environment = {"PYTHONPATH": str(HERE.parents[1] / "scripts"), "ASAN_OPTIONS": "quarantine_size_mb=4"}
        result = subprocess.run(
            [sys.executable, "-B", "-m", "soaking", "--levee", os.environ["LEVEE_BINARY"], *options],
            env=os.environ | environment, stdout=subprocess.PIPE, text=True)
        rows = re.findall(r"^(.+?) +[\d,]+ +([\d,]+)$", result.stdout.partition("checked    failed")[2], re.M)
        self.assertEqual(len(rows), 10, result.stdout)
        return result.returncode, result.stdout, dict(rows)

    def test_the_promises_hold(self):
        status, output, _ = self.soak("--seed=1", "--minutes=3")
        self.assertEqual(status, 0, output)

    def test_each_check_notices_sabotage(self):
        status, output, failures = self.soak("--seed=1", "--minutes=1.5", "--sabotage")
        self.assertEqual(status, 1, output)
        self.assertNotIn("0", failures.values(), output)


if __name__ == "__main__":
    unittest.main()
