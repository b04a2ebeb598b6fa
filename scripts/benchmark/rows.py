"""Everything that is measured, under the names that --rows takes."""

from .cost import Cost
from .fleet import Scenario, balance, expiry, hot_key, jitter, stampede
from .row import Row

ROWS: dict[str, Row] = {
    "hit": Cost("1 KiB hit, 1,000 URLs", size=1024, urls=1000),
    "large": Cost("300 KB hit, 100 URLs", size=300_000, urls=100),
    "pass": Cost("1 KiB uncacheable", size=1024, urls=1000, cacheable=False),
    "redis": Cost("1 KiB hit from Redis, memory tier off", size=1024, urls=1000, memory=False),
    "stampede": Scenario(
        "400 clients on 4 proxies, one cold URL, 200 ms origin", stampede, proxies=4, delay=0.2, peers=True),
    "expiry": Scenario(
        "a busy key with max-age=3, 2 proxies, 16 s", expiry, proxies=2, max_age=3, delay=0.2, peers=True),
    "balance": Scenario("10,000 keys on weights 1, 1, 1, 2", balance, proxies=2, weights=[1, 1, 1, 2]),
    "jitter": Scenario("1,000 entries filled together with max-age=1000", jitter, max_age=1000),
    "hot-key": Scenario("one hot key on 5 nodes, memory tier off", hot_key, weights=[1] * 5, memory=False),
}
