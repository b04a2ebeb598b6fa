"""Everything that is measured, under the names that --rows takes."""

from .chatter import chatter
from .cost import Cost
from .faults import frozen_node, takeover
from .filters import absent_ids
from .fleet import Scenario, balance, expiry, hot_key, jitter, stampede
from .likes import likes
from .memory import crawl, flood, footprint, mixed_flood
from .posts import post_seen, post_stream
from .purges import hot_purge, purge_latency, records, sweep
from .resharding import reshard, slot_move, upkeep
from .row import LeveeRow, PeerRow, Row
from .rush import rush
from .tail import tail
from .tenfold import Tenfold
from .workloads import WORKLOADS

FLEET: dict[str, Row] = {
    "stampede": Scenario(
        "400 clients on 4 proxies, one cold URL, 200 ms origin", stampede, proxies=4, delay=0.2, peers=True),
    "expiry": Scenario(
        "a busy key with max-age=3, 2 proxies, 16 s", expiry, proxies=2, max_age=3, delay=0.2, peers=True),
    "balance": Scenario("10,000 keys on weights 1, 1, 1, 2", balance, proxies=2, weights=[1, 1, 1, 2]),
    "jitter": Scenario("1,000 entries filled together with max-age=1000", jitter, max_age=1000),
    "hot-key": Scenario("one hot key on 5 nodes, memory tier off", hot_key, weights=[1] * 5, memory=False),
    "purge": Scenario("purges of one entry, 4 proxies, 3 nodes", purge_latency, proxies=4),
    "sweep": LeveeRow("purges of a large prefix, 4 proxies, 3 nodes", sweep),
    "hot-purge": Scenario("purges of a hot key under load, 4 proxies", hot_purge, proxies=4, delay=0.02),
    "records": LeveeRow("1 KiB hit with 100,000 purge records and with none", records),
    "post": Scenario("a POST, then GETs through 2 proxies", post_seen, proxies=2),
    "posts": LeveeRow("5,000 POSTs a second, 2 proxies, 3 nodes", post_stream),
    "takeover": Scenario("the lease holder of 4 proxies is killed", takeover, proxies=4, delay=1),
    "frozen": Scenario("one of 3 nodes freezes, memory tier off", frozen_node, memory=False),
    "reshard": LeveeRow("3 nodes become 4 and then 3, 10,000 keys, under read load", reshard),
    "upkeep": LeveeRow("a repair and a migration of many keys, 2 copies", upkeep),
    "cluster": LeveeRow("Redis Cluster moves 2,000 slots and fails over, 10,000 keys", slot_move),
    "likes": LeveeRow("64 clients like one post, appendfsync always, beside UPDATEs of its row", likes),
    "filter": LeveeRow("an id filter with 10 ids for each of --entries, 2 proxies, 3 nodes", absent_ids),
    "chatter": LeveeRow("what 8 proxies ask of 8 nodes, all nodes together", chatter),
}

GROUPS: dict[str, dict[str, Row]] = {
    "cpu": {name: Cost(work) for name, work in WORKLOADS.items()},
    "memory": {
        "footprint": PeerRow("cached 300 B responses with nginx's headers", footprint, ["varnish"]),
        "flood": PeerRow("endless new URLs of 300 B, 64 MiB limit", flood, ["varnish"]),
        "flood-mixed": PeerRow("endless new URLs of 300 B to 1.5 MB, 64 MiB limit", mixed_flood, ["varnish"]),
        "crawl": PeerRow("Zipf traffic and a crawl, at equal resident memory", crawl, ["varnish"]),
    },
    "latency": {
        "tail": PeerRow("2,000 hits a second beside other work", tail, ["nginx", "varnish", "haproxy"]),
        "rush": PeerRow("400 new clients at once, at full load", rush, ["nginx", "haproxy"]),
    },
    "growth": {"tenfold": Tenfold()},
    "fleet": FLEET,
}
ROWS = {name: row for group in GROUPS.values() for name, row in group.items()}
