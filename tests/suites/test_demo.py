"""scripts/demo."""

import os
import re
import signal
import unittest
from pathlib import Path

from lab import ROOT, Lab


class Demo(unittest.TestCase):
    def setUp(self):
        lab = self.enterContext(Lab())
        self.temporary = lab.folder / "temporary"
        self.temporary.mkdir()
        self.demo = lab.start(
            [ROOT / "scripts/demo", "--seconds", "2", "--levee", os.environ["LEVEE_BINARY"]],
            {"TMPDIR": str(self.temporary), "PYTHONDONTWRITEBYTECODE": "1"}, process_group=0)

    def counts(self, title):
        pattern = title + ".*?" + r" +([\d,]+)" * 3 + "\n"
        row = self.demo.until(lambda: re.search(pattern, self.demo.log()))
        return [int(number.replace(",", "")) for number in row.groups()]

    def expect_nothing_left(self, servers):
        self.assertEqual(self.demo.wait(), 0)
        self.assertNotIn("Traceback", self.demo.log())
        self.assertEqual([pid for pid in servers if Path(f"/proc/{pid}").exists()], [])
        self.assertEqual(list(self.temporary.iterdir()), [])

    def test_the_origin_feels_each_page_once_and_no_client_sees_an_error(self):
        for title, fetches in (("cold start", 1000), ("viral", 1), ("killed", 0), ("ring changes", 0)):
            asked, errors, felt = self.counts(title)
            self.assertGreater(asked, fetches, title)
            self.assertEqual((errors, felt), (0, fetches), title)
        self.demo.until(lambda: "Ctrl-C" in self.demo.log())
        servers = self.demo.descendants()
        self.assertEqual(sorted(servers.values()), ["etcd", *["levee"] * 2, *["redis-server"] * 3])

        os.kill(self.demo.pid, signal.SIGTERM)
        self.expect_nothing_left(servers)

    def test_ctrl_c_in_the_middle_leaves_nothing(self):
        self.counts("cold start")
        servers = self.demo.descendants()

        os.killpg(self.demo.pid, signal.SIGINT)  # As a terminal does.
        self.expect_nothing_left(servers)


if __name__ == "__main__":
    unittest.main()
