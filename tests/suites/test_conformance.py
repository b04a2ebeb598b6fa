"""Levee with default settings under the npm release of the public suite http-tests/cache-tests."""

import json
import os
import unittest
from pathlib import Path

from lab import HERE, LOOPBACK, Lab, run

VERSION = "0.4.5"
FILES = HERE / "cache_tests"


def install_suite():
    prefix = Path.cwd() / f"http-cache-tests-{VERSION}"
    if not (prefix / "package-lock.json").exists():  # npm writes it last.
        run(["npm", "install", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund",
             f"http-cache-tests@{VERSION}", "node-fetch@2.7.0"])
    return prefix / "node_modules/http-cache-tests"


class Conformance(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        suite = install_suite()
        with Lab() as lab:
            origin = lab.start(
                ["node", "--require", FILES / "loopback.cjs", suite / "server/server.mjs"],
                {"npm_config_protocol": "http", "npm_config_port": "0", "npm_config_pidfile": os.devnull})
            port = lab.start_levee(origin.logged_port())
            cls.verdicts = json.loads(run(["node", FILES / "client.mjs", suite, f"http://{LOOPBACK}:{port}"]))

    def test_exactly_the_listed_tests_fail(self):
        expected = set((FILES / "expected_failures.txt").read_text().split())
        failures = {test["id"]: test["failure"] for test in self.verdicts if test["failure"]}
        self.assertEqual({name: failures[name] for name in failures.keys() - expected}, {})
        self.assertEqual(expected - failures.keys(), set(), "These pass now: take them off the list.")

    def test_the_scores(self):
        # The suite's results page leaves Surrogate-Control out.
        scored = [test for test in self.verdicts if test["group"] != "surrogate-control"]
        for kind, least, total in [("required", 140, 157), ("optimal", 75, 86)]:
            passes = [not test["failure"] for test in scored if test["kind"] == kind]
            print(f"{kind}: {sum(passes)} of {len(passes)}")
            self.assertEqual(len(passes), total)
            self.assertGreaterEqual(sum(passes), least)


if __name__ == "__main__":
    unittest.main()
