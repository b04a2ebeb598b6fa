"""The dashboard, in headless Chromium."""

import html
import http.client
import http.server
import json
import os
import re
import shutil
import threading
import unittest

from lab import LOOPBACK, Lab, run

HOSTILE = "/<script>document.title='taken'</script><img/src=x>"


class Origin(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Cache-Control", "max-age=600")
        self.end_headers()

    def log_message(self, *_):
        pass


def get(port, target):
    connection = http.client.HTTPConnection(LOOPBACK, port)
    connection.request("GET", target)
    return connection.getresponse().read()


def render(lab, port):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
             "--disable-background-networking", "--disable-component-update",
             f"--user-data-dir={lab.folder / 'browser'}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    return run([shutil.which("chromium"), *flags, "--virtual-time-budget=3500", "--dump-dom",
                f"http://{LOOPBACK}:{port}/"])


class Dashboard(unittest.TestCase):
    def test_it_shows_the_proxy_and_a_hostile_url_as_text(self):
        with Lab() as lab:
            origin = lab.enter_context(http.server.ThreadingHTTPServer((LOOPBACK, 0), Origin))
            threading.Thread(target=origin.serve_forever, daemon=True).start()
            lab.callback(origin.shutdown)
            settings = lab.folder / "levee.yaml"
            settings.write_text("hot_keys: {threshold: 1/s, cool_after: 1h}")
            port = lab.start_levee(origin.server_port, "--config", settings)
            admin = lab.levee.logged_port("admin")
            lab.levee.until(lambda: get(port, HOSTILE) == b"" and json.loads(get(admin, "/hot-keys"))["keys"])

            page = render(lab, admin)

        self.assertIn('class="badge ok">ok<', page)
        self.assertIn("<title>Levee</title>", page)
        self.assertIn(html.escape(HOSTILE, quote=False), page)
        self.assertEqual(len(re.findall("<polyline", page)), 6)


if __name__ == "__main__":
    unittest.main()
