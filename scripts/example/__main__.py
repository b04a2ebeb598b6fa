"""Serves posts, likes and events from PostgreSQL through Levee until Ctrl-C. Its data ends with it."""

import argparse
import asyncio
import sys
from pathlib import Path

from benchmark.command_line import build_levee
from benchmark.contenders import Ports
from benchmark.lab import FAILURES, LOOPBACK, Lab, cancel_on_signals, free_port

from .stack import start_site

TOUR = """\
The backend is at {backend}.
Levee is listening on {url}. Try:
  curl -i {url}/posts/1
  curl -i {url}/posts/1000                   # 404, and no query
  curl -i {url}/posts/1/likes -X POST
  curl -i {url}/posts/1/likes
  curl -i {url}/posts -d '{{"title": "Hello"}}'
  curl -i {url}/events -d 'signed up'
  psql "{conninfo}" -c 'TABLE flushes'"""


async def serve(levee: Path, ports: Ports) -> None:
    cancel_on_signals()
    with Lab() as lab:
        site = await start_site(lab)
        proxy = await site.start_proxy(lab, levee, ports)
        url, backend = (f"http://{LOOPBACK}:{port}" for port in (proxy.port, site.backend))
        print(TOUR.format(url=url, backend=backend, conninfo=site.database.conninfo), flush=True)
        await asyncio.Event().wait()


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/example/run", description=__doc__)
    parser.add_argument("--port", type=int, default=8080, help="default: 8080; 0 takes a free one")
    parser.add_argument("--admin-port", type=int, default=8081, help="default: 8081; 0 takes a free one")
    parser.add_argument("--levee", type=Path, metavar="PATH", help="run this program, and build none")
    options = parser.parse_args()
    ports = Ports(options.port or free_port(), options.admin_port or free_port())
    try:
        asyncio.run(serve((options.levee or build_levee()).resolve(), ports))
    except FAILURES as failure:
        sys.exit(str(failure))
    except asyncio.CancelledError:
        pass


if __name__ == "__main__":
    main()
