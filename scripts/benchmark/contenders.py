"""How each proxy is configured and started."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .client import get
from .lab import LOOPBACK, Lab, Process, free_port
from .nginx import nginx_command
from .redis import Node

# Levee answers this itself. The peers pass it to the origin, which answers it too.
HEALTH = "/.levee/health"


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
    reads_redis = False
    speaks_tls = True
    # Settings that help with some work and hurt with other. A trial picks the cheapest for each row.
    tunings: Sequence[str] = ("",)

    @abstractmethod
    def command(self, setup: Setup, ports: Ports, folder: Path) -> list[str]:
        """Writes the configuration into the folder, and returns the command that runs it."""

    async def start(self, lab: Lab, setup: Setup) -> Proxy:
        ports, folder = Ports(), lab.folder(self.name)
        process = lab.spawn(self.command(setup, ports, folder), folder, setup.cpu)
        proxy = Proxy(ports.public, ports.admin, ports.secure, process)
        await process.until(proxy.is_ready)
        return proxy


@dataclass
class Levee(Contender):
    program: Path
    name = "levee"
    reads_redis = True

    def command(self, setup: Setup, ports: Ports, folder: Path) -> list[str]:
        config: dict[str, object] = {
            "listen": f"{LOOPBACK}:{ports.public}",
            "admin": {"listen": f"{LOOPBACK}:{ports.admin}"},
            "origin": f"http://{LOOPBACK}:{setup.origin}",
        }
        if setup.cpu is not None:
            config["workers"] = 1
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


class Nginx(Contender):
    name = "nginx"
    reads_redis = True
    tunings = ("sendfile off; output_buffers 2 512k;", "sendfile on; tcp_nopush on;")

    def command(self, setup: Setup, ports: Ports, folder: Path) -> list[str]:
        main = f"worker_processes {'auto' if setup.cpu is None else 1};"
        if not setup.memory:
            modules = ("ndk_http_module", "ngx_http_lua_module")
            main = "".join(f"load_module /usr/lib/nginx/modules/{name}.so;" for name in modules) + main
            script = Path(__file__).with_name("nginx_redis.lua").read_text()
            serve = f"content_by_lua_block {{ local port = {setup.redis[0].port}\n{script} }}"
        elif setup.cacheable:
            serve = "proxy_pass http://origin; proxy_cache cache; proxy_cache_lock on;"
        else:
            serve = "proxy_pass http://origin;"
        tls = f"""
            listen {LOOPBACK}:{ports.secure} ssl http2;
            ssl_protocols TLSv1.3;
            ssl_certificate {setup.certificate};
            ssl_certificate_key {setup.certificate};
        """
        return nginx_command(folder, main=main, http=f"""
            {setup.tuning}
            proxy_cache_path cache keys_zone=cache:16m inactive=1h use_temp_path=off;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            upstream origin {{
                server {LOOPBACK}:{setup.origin};
                keepalive 256;
                keepalive_requests 1000000000;
            }}
            server {{
                listen {LOOPBACK}:{ports.public};
                {tls if setup.certificate else ""}
                location / {{ {serve} }}
                location /origin/ {{ internal; proxy_pass http://origin/; }}
            }}
        """)


class Varnish(Contender):
    name = "varnish"
    speaks_tls = False
    # Its log cannot be turned off, but the records that every request writes can.
    unlogged = (
        "ReqHeader ReqUnset RespHeader RespUnset BereqHeader BerespHeader Timestamp VCL_call VCL_return "
        "ReqStart ReqMethod ReqURL ReqProtocol RespProtocol RespStatus RespReason ReqAcct Hit Filters"
    )

    def command(self, setup: Setup, ports: Ports, folder: Path) -> list[str]:
        vcl = folder / "varnish.vcl"
        vcl.write_text(f"""
            vcl 4.1;
            backend origin {{ .host = "{LOOPBACK}"; .port = "{setup.origin}"; }}
            {"" if setup.cacheable else "sub vcl_recv { return (pass); }"}
        """)
        return [
            "varnishd", "-F", "-j", "none", "-T", "none", "-n", str(folder / "state"), "-f", str(vcl),
            "-a", f"{LOOPBACK}:{ports.public}", "-s", "malloc,256m",
            "-p", "thread_pools=1", "-p", "thread_pool_min=200",
            "-p", "vsl_mask=" + ",".join(f"-{record}" for record in self.unlogged.split()),
        ]


class Haproxy(Contender):
    name = "haproxy"
    tunings = ("tune.bufsize 16384", "tune.bufsize 524288")

    def command(self, setup: Setup, ports: Ports, folder: Path) -> list[str]:
        tls = f"bind {LOOPBACK}:{ports.secure} ssl crt {setup.certificate} alpn h2,http/1.1"
        (folder / "haproxy.cfg").write_text(f"""
            global
                maxconn 2048
                {"" if setup.cpu is None else "nbthread 1"}
                {setup.tuning}
            cache responses
                total-max-size 256
                max-object-size 16000000
                max-age 3600
            listen proxy
                mode http
                bind {LOOPBACK}:{ports.public}
                {tls if setup.certificate else ""}
                timeout connect 5s
                timeout client 60s
                timeout server 60s
                http-reuse always
                {"http-request cache-use responses" if setup.cacheable else ""}
                {"http-response cache-store responses" if setup.cacheable else ""}
                server origin {LOOPBACK}:{setup.origin}
        """.rstrip(" "))
        return ["haproxy", "-db", "-f", "haproxy.cfg"]


PEERS = (Nginx(), Varnish(), Haproxy())
