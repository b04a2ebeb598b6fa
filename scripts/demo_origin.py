"""A slow backend with cacheable answers. It prints its URL, and serves until its parent exits."""

import os
import signal
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class SlowPage(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_HEAD(self) -> None:
        self.send_head()

    def do_GET(self) -> None:
        self.wfile.write(self.send_head())

    def send_head(self) -> bytes:
        time.sleep(1)
        body = f"The origin made {self.path} at {time.strftime('%X')}.\n".encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "public, max-age=60")
        self.end_headers()
        return body

    def log_message(self, format: str, *args: object) -> None:
        print("origin:", format % args, file=sys.stderr)


def main() -> None:
    # After Ctrl-C the proxy still needs its origin, to finish the open requests.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()
    server = ThreadingHTTPServer(("127.0.0.1", 0), SlowPage)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    while os.getppid() == parent:
        time.sleep(0.2)


if __name__ == "__main__":
    main()
