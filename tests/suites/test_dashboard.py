"""The dashboard in headless Chromium, and the metrics in promtool, of a proxy that uses every part."""

import os
import signal
import subprocess
import unittest

from browser import Browser
from chromium import Tab
from lab import LOOPBACK, Lab, run
from origin import Origin

HOSTILE = "/<script>document.title='taken'</script><img/src=x>"
TOKEN = "sesame"
SETTINGS = """
admin: {{token: {token}}}
hot_keys: {{threshold: 1/s, cool_after: 1h}}
redis:
  timeout: 20s
  nodes: [{nodes}]
writes:
  nodes: [{write_node}]
routes:
  - {{path: /events, queue: {{}}}}
  - {{path: "/users/{{id}}", exists_in: users}}
"""


class Dashboard(unittest.TestCase):
    def setUp(self):
        self.lab = self.enterContext(Lab())
        self.nodes = {name: self.lab.start_redis() for name in "abc"}
        _, self.write_node = self.lab.start_redis("--appendonly", "yes", "--appendfsync", "always")
        self.configure("abc")
        self.visitor = Browser(self.lab.start_levee(Origin(self.lab).port, "--config", "levee.yaml"))
        self.admin = f"{LOOPBACK}:{self.lab.levee.logged_port('admin')}"

    def configure(self, names):
        nodes = ", ".join(f"{{name: {name}, url: '{self.nodes[name][1]}'}}" for name in names)
        (self.lab.folder / "levee.yaml").write_text(
            SETTINGS.format(token=TOKEN, nodes=nodes, write_node=self.write_node))

    def open_dashboard(self):
        tab = Tab(self.lab, f"http://{self.admin}/")
        tab.await_text("#troubles", "admin token")
        tab.submit("#login input", TOKEN)
        tab.await_text("#nodes", "up")
        return tab

    def test_it_plots_the_traffic_and_shows_a_hostile_url_as_text(self):
        tab = self.open_dashboard()
        self.lab.levee.until(lambda: self.visitor.get(HOSTILE).hit and HOSTILE in tab.text("#hot-keys")
                             and tab.text("#hits b") == "100.0%")

        self.assertEqual(tab.evaluate("document.title"), "Levee")
        self.assertEqual(tab.evaluate("document.querySelectorAll('main script, main img').length"), 0)
        self.assertEqual(tab.evaluate("document.querySelectorAll('polyline').length"), 6)
        hosts = tab.evaluate("performance.getEntriesByType('resource').map((one) => new URL(one.name).host)")
        self.assertEqual(set(hosts), {self.admin})

    def test_it_follows_a_dead_node_a_ring_change_and_the_backlog(self):
        tab = self.open_dashboard()
        self.assertEqual(tab.evaluate("document.querySelectorAll('#ring circle').length"), 3)

        self.nodes["a"][0].stop()
        tab.await_text("#nodes", "down")
        tab.await_text("#troubles", "redis node a")
        self.assertEqual(tab.text("#status"), "degraded")

        self.configure("bc")
        os.kill(self.lab.levee.pid, signal.SIGHUP)
        tab.await_text("#change", "of the keys move")
        self.assertIn("leaving", tab.text("#nodes"))

        self.assertEqual([self.visitor.post("/events", {"n": n}).status for n in range(3)], [202] * 3)
        tab.await_text("#backlog", "\tqueue\t3\t")

    def test_its_form_purges(self):
        tab = self.open_dashboard()
        self.assertEqual([self.visitor.get("/page").hit for _ in range(2)], [False, True])

        tab.submit("#purge input", "/page")
        tab.await_text("#purged", "Purged.")

        self.assertFalse(self.visitor.get("/page").hit)

    def test_promtool_finds_no_fault_in_the_metrics(self):
        self.visitor.get("/page")
        self.visitor.post("/events", {})
        metrics = run(["curl", "--disable", "--fail", "--noproxy", "*", "--oauth2-bearer", TOKEN,
                       f"http://{self.admin}/metrics"])
        for sample in ("levee_wait_seconds_bucket{", 'levee_redis_up{node="a"}', '{filter="users"}'):
            self.assertIn(sample, metrics)

        checked = subprocess.run(["promtool", "check", "metrics"], input=metrics,
                                 capture_output=True, text=True)
        self.assertEqual((checked.returncode, checked.stdout + checked.stderr), (0, ""))


if __name__ == "__main__":
    unittest.main()
