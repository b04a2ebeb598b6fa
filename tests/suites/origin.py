"""A backend that answers every GET with something cacheable, and takes no writes."""

import http.server
import socketserver
import threading

from browser import Browser
from lab import LOOPBACK


class Origin(http.server.ThreadingHTTPServer):
    """Answers with its own address. It ends with the lab."""

    def __init__(self, lab, host=LOOPBACK, port=0):
        super().__init__((host, port), Handler)
        self.fetches = []
        lab.enter_context(self)
        threading.Thread(target=self.serve_forever, daemon=True).start()
        lab.callback(self.shutdown)

    def server_bind(self):
        # The parent's would ask the name service about the address.
        socketserver.TCPServer.server_bind(self)
        self.host, self.port = self.server_address


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.fetches.append(self.path)
        self.send_response(200)
        self.send_header("Cache-Control", "max-age=600")
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(self.server.host.encode())

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(503)

    def log_message(self, *_):
        pass


def expect_miss_then_hit(test, origin, port):
    pages = [Browser(port).get("/page") for _ in range(2)]
    test.assertEqual([(page.text, page.hit) for page in pages], [(origin.host, False), (origin.host, True)])
    test.assertEqual(origin.fetches, ["/page"])
