"""The TLS listener, with a real browser and with a clock that the test moves."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from chromium import Tab
from lab import LOOPBACK, PATIENCE, Lab, run
from origin import Origin

# Asks for 50 things at once, and counts the hits.
HITS = """Promise.all([...Array(50).keys()].map((n) => fetch(`/${n}`, {cache: 'no-store'})))
    .then((answers) => answers.filter((one) => one.headers.get('Cache-Status').includes('; hit')).length)"""


class Tls(unittest.TestCase):
    def setUp(self):
        self.lab = self.enterContext(Lab())
        self.origin = Origin(self.lab)
        run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
             "-subj", "/CN=site.test", "-keyout", "site.key", "-out", "site.pem"], cwd=self.lab.folder)
        (self.lab.folder / "levee.yaml").write_text("tls: {listen: 0, certificate: site.pem, key: site.key}")

    def start(self, program=None):
        self.lab.start_levee(self.origin.port, "--config", "levee.yaml", program=program)
        self.address = f"{LOOPBACK}:{self.lab.levee.logged_port(scheme='https')}"

    def test_chromium_gets_misses_and_then_hits_over_http2(self):
        self.start()
        tab = Tab(self.lab, f"https://{self.address}/", "--ignore-certificate-errors")
        tab.await_text("body", self.origin.host)

        self.assertEqual(tab.evaluate("performance.getEntriesByType('navigation')[0].nextHopProtocol"), "h2")
        self.assertEqual([tab.evaluate(HITS), tab.evaluate(HITS)], [0, 50])

    def set_clock(self, minutes):
        (self.lab.folder / "next").write_text(f"+{minutes}m\n")
        (self.lab.folder / "next").rename(self.lab.folder / "clock")

    def handshake(self, *flags):
        """Whether a session was resumed, and the name of the key of the last ticket."""
        report = subprocess.run(
            ["openssl", "s_client", "-ign_eof", "-connect", self.address, *flags], cwd=self.lab.folder,
            input="GET /.levee/health HTTP/1.0\r\n\r\n", capture_output=True, text=True,
            timeout=PATIENCE).stdout
        return "Reused, TLS" in report, re.findall(r"session ticket:\s+0000 - (.{47})", report)[-1]

    def check_rotation(self, version):
        (faketime,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
        self.set_clock(0)
        self.start(["env", f"LD_PRELOAD={faketime}", "FAKETIME_TIMESTAMP_FILE=clock", "FAKETIME_NO_CACHE=1",
                    "FAKETIME_DONT_FAKE_MONOTONIC=1", "ASAN_OPTIONS=verify_asan_link_order=0",
                    os.environ["LEVEE_BINARY"]])
        _, first_key = self.handshake(version)
        self.set_clock(50)
        self.assertEqual(self.handshake(version, "-sess_out", "old"), (False, first_key))

        self.set_clock(70)
        self.assertTrue(self.handshake(version, "-sess_in", "old")[0])
        self.assertNotEqual(self.handshake(version, "-sess_out", "new")[1], first_key)

        # Both sessions are younger than the two hours that OpenSSL allows, so only the keys tell them apart.
        self.set_clock(130)
        self.assertFalse(self.handshake(version, "-sess_in", "old")[0])
        self.assertTrue(self.handshake(version, "-sess_in", "new")[0])

    def test_a_ticket_key_serves_an_hour_and_is_accepted_for_another_in_tls_1_2(self):
        self.check_rotation("-tls1_2")

    def test_a_ticket_key_serves_an_hour_and_is_accepted_for_another_in_tls_1_3(self):
        self.check_rotation("-tls1_3")


if __name__ == "__main__":
    unittest.main()
