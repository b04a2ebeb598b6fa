"""The CPU rows, under the names that --rows takes."""

from .contenders import Need
from .h2load import HTTP1, HTTP2
from .origins import etag
from .websockets import Echoes
from .work import SHORT_LIFE, Expiring, Fills, Handshakes, Scattered, Work

KIB = 1024
ROOMY = 2047 * 2**20  # So that nothing is evicted or turned away.
CLOSE = {"Connection": "close"}
COOKIES = "; ".join([
    "_ga=GA1.1.1234567890.1700000000", "_gid=GA1.1.987654321.1700000000", "session=" + "s" * 200,
    *(f"preference{index}={'v' * 175}" for index in range(20)),
])

WORKLOADS = {
    "hit": Work("1 KiB hit, 1,000 URLs"),
    "tiny": Work("100 B hit", size=100),
    "medium": Work("16 KiB hit", size=16 * KIB),
    "large": Work("300 KB hit, 100 URLs", size=300_000, urls=100),
    "huge": Work("10 MB hit, 4 URLs, 8 connections", size=10_000_000, urls=4, connections=8),
    "one-url": Work("1 KiB hit, one URL, one worker and two (x2)", urls=1, workers=(1, 2)),
    "many-urls": Scattered(
        "100 B hit, 1,000,000 URLs (--entries)", size=100, needs=Need.MANY_URLS, storage=ROOMY),
    "cookies": Work("1 KiB hit, 4 KB of cookies", needs=Need.COOKIES, variants=[{"Cookie": COOKIES}]),
    "vary": Work(
        "1 KiB hit, 4 variants of 250 URLs", urls=250, needs=Need.VARY,
        variants=[{"Referer": f"http://bench.test/{index}"} for index in range(4)]),
    "gzip": Work(
        "hit on a 16 KiB page, gzipped", size=16 * KIB, needs=Need.VARY, coded=True,
        variants=[{"Accept-Encoding": "gzip"}]),
    "range": Work(
        "16 KiB range of a 300 KB hit", size=300_000, urls=100, needs=Need.RANGES,
        conditions={"Range": f"bytes={100 * KIB}-{116 * KIB - 1}"}, status=206, answer_size=16 * KIB),
    # wrk would wait for a body after a 304 with a Content-Length, as HAProxy's is.
    "304": Work(
        "304 from a hit", conditions={"If-None-Match": etag(KIB)}, status=304, answer_size=0, h2load=HTTP1),
    "routes": Work("1 KiB hit, the last of 200 routes", needs=Need.ROUTES),
    "log": Work("1 KiB hit, access log on", needs=Need.ACCESS_LOG),
    "idle": Work("1 KiB hit beside 10,000 idle connections", needs=Need.IDLERS),
    "connect": Work("1 KiB hit, a new connection for each", conditions=CLOSE),
    "tls": Work("1 KiB hit, TLS, HTTP/1.1", needs=Need.TLS, h2load=HTTP1),
    "http2": Work("1 KiB hit, TLS, HTTP/2, 16 connections x 16 streams", needs=Need.TLS, h2load=HTTP2),
    "handshake": Handshakes(
        "1 KiB hit, a new TLS connection for each", needs=Need.TLS, h2load=HTTP1, conditions=CLOSE),
    "redis": Work("1 KiB hit from Redis, memory tier off", needs=Need.REDIS),
    "pass": Work("1 KiB uncacheable", cacheable=False),
    "upload": Work(
        "256 KiB upload", needs=Need.UPLOADS, cacheable=False, upload=256 * KIB, status=204, answer_size=0),
    "websocket": Echoes("100 B WebSocket message and its echo", needs=Need.WEBSOCKETS, cacheable=False),
    "fill": Fills("1 KiB fill, a new URL for each", needs=Need.MANY_URLS, storage=ROOMY),
    "zipf": Expiring(
        f"1 KiB, Zipf over 5,000 URLs, max-age={SHORT_LIFE}", urls=5000, needs=Need.MANY_URLS,
        cache_control=f"public, max-age={SHORT_LIFE}"),
}
