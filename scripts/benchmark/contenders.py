"""What a row asks of a proxy, and how Levee is configured for it."""

import enum
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .client import get
from .lab import LOOPBACK, Lab, Process, free_port
from .redis import Node

# Levee answers this itself. The peers pass it to the origin, which answers it too.
HEALTH = "/.levee/health"
PREFIX = "/item/"
IDLE_CONNECTIONS = 10_000


def route_paths(count: int) -> list[str]:
    """Each names itself in X-Route. The load asks for the last."""
    return [*(f"/section{index}/" for index in range(count - 1)), PREFIX]


ROUTES = route_paths(200)


class Need(enum.Flag):
    """What a proxy has to be set up for, or may be unable to do."""

    NOTHING = 0
    ACCESS_LOG = enum.auto()  # Into the file that takes its output.
    COMPRESSION = enum.auto()
    COOKIES = enum.auto()
    IDLERS = enum.auto()
    MANY_URLS = enum.auto()
    PURGES = enum.auto()
    RANGES = enum.auto()
    REDIS = enum.auto()
    ROUTES = enum.auto()
    TLS = enum.auto()
    UPLOADS = enum.auto()
    VARY = enum.auto()
    WEBSOCKETS = enum.auto()


@dataclass(frozen=True)
class Setup:
    """What a row asks of a proxy."""

    origin: int
    redis: Sequence[Node] = ()
    memory: bool = True
    cacheable: bool = True  # If not, the peers are told to pass everything. Levee has to find out.
    cpu: int | None = None  # One worker on this CPU, in place of the default workers.
    tuning: str = ""
    certificate: Path | None = None  # With its key. It opens the secure port.
    needs: Need = Need.NOTHING
    storage: int | None = None  # Bytes of cache.
    workers: int | None = None
    routes: Sequence[str] = tuple(ROUTES)  # Only Levee takes others.

    def worker_count(self) -> int | None:
        return self.workers if self.cpu is None else 1

    def connections(self) -> int:
        return 4096 + (IDLE_CONNECTIONS if Need.IDLERS in self.needs else 0)

    def pick(self, settings: dict[Need, str]) -> str:
        return "\n".join(text for need, text in settings.items() if need in self.needs)


@dataclass(frozen=True)
class Ports:
    public: int = field(default_factory=free_port)
    admin: int = field(default_factory=free_port)
    secure: int = field(default_factory=free_port)


@dataclass(frozen=True)
class Proxy:
    port: int
    admin: int
    secure: int
    process: Process

    async def is_ready(self) -> bool:
        return (await get(self.port, HEALTH)).status == 200


class Contender(ABC):
    name: str
    lacks = Need.NOTHING
    # Settings that help with some work and hurt with other. A trial picks the cheapest for each row.
    tunings: Sequence[str] = ("",)

    @abstractmethod
    def command(self, setup: Setup, ports: Ports, folder: Path) -> list[str]:
        """Writes the configuration into the folder, and returns the command that runs it."""

    def can(self, needs: Need) -> bool:
        return not needs & self.lacks

    def folder(self, lab: Lab, setup: Setup) -> Path:
        return lab.folder(self.name)

    async def start(self, lab: Lab, setup: Setup) -> Proxy:
        ports, folder = Ports(), self.folder(lab, setup)
        process = lab.spawn(self.command(setup, ports, folder), folder, setup.cpu)
        proxy = Proxy(ports.public, ports.admin, ports.secure, process)
        await process.until(proxy.is_ready)
        return proxy


@dataclass
class Levee(Contender):
    program: Path
    name: str = field(default="levee", kw_only=True)

    def command(self, setup: Setup, ports: Ports, folder: Path) -> list[str]:
        config: dict[str, object] = {
            "listen": f"{LOOPBACK}:{ports.public}",
            "admin": {"listen": f"{LOOPBACK}:{ports.admin}"},
            "origin": f"http://{LOOPBACK}:{setup.origin}",
        }
        if setup.worker_count():
            config["workers"] = setup.worker_count()
        if setup.storage:
            config["memory"] = {"size": f"{setup.storage}B"}
        if Need.ACCESS_LOG in setup.needs:
            config["access_log"] = {"path": "log", "format": "combined"}
        if Need.IDLERS in setup.needs:
            config["clients"] = {"idle_timeout": "1h"}
        if Need.PURGES in setup.needs:
            config["purge"] = {"allow": LOOPBACK}
        if Need.ROUTES in setup.needs:
            config["routes"] = [
                {"path": path + "*", "response_headers": {"set": {"X-Route": path}}} for path in setup.routes
            ]
        if setup.certificate:
            config["tls"] = {"listen": f"{LOOPBACK}:{ports.secure}", "certificate": str(setup.certificate)}
        if not setup.memory:
            config["memory"] = {"size": 0}
        if setup.redis:
            config["redis"] = {"nodes": [
                {"url": f"redis://{LOOPBACK}:{node.port}", "name": node.name, "weight": node.weight}
                for node in setup.redis
            ]}
        (folder / "levee.yaml").write_text(json.dumps(config, indent=2))  # JSON is YAML.
        return [str(self.program), "--config", "levee.yaml"]
