"""nginx, Varnish and HAProxy, each with its best settings for what a row needs."""

import shlex
from pathlib import Path

from .contenders import ROUTES, Contender, Need, Ports, Setup
from .lab import LOOPBACK, Lab
from .nginx import LUA_MODULES, nginx_command

STORAGE = 256 * 2**20  # Levee's default.


class Nginx(Contender):
    name = "nginx"
    lacks = Need.PURGES
    tunings = ("sendfile off; output_buffers 2 512k;", "sendfile on; tcp_nopush on;")
    directives = {
        Need.COOKIES: "client_header_buffer_size 8k;",
        Need.ACCESS_LOG: "access_log log combined buffer=256k flush=100ms;",
        Need.MANY_URLS: "open_file_cache off;",
        Need.UPLOADS: "proxy_request_buffering off; client_body_buffer_size 512k;",
        Need.WEBSOCKETS: "proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;",
        Need.COMPRESSION: "gzip on;",
    }

    def folder(self, lab: Lab, setup: Setup) -> Path:
        return lab.folder(self.name, in_memory=Need.MANY_URLS in setup.needs)

    def command(self, setup: Setup, ports: Ports, folder: Path) -> list[str]:
        main = f"worker_processes {setup.worker_count() or 'auto'};"
        if not setup.memory:
            main = LUA_MODULES + main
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
        routes = (f"location {path} {{ {serve} add_header X-Route {path}; }}" for path in ROUTES)
        keys = "256m" if Need.MANY_URLS in setup.needs else "16m"
        return nginx_command(folder, main=main, connections=setup.connections(), http=f"""
            {setup.tuning}
            proxy_cache_path cache keys_zone=cache:{keys} inactive=1h use_temp_path=off;
            proxy_cache_revalidate on;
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
                {setup.pick(self.directives)}
                {" ".join(routes) if Need.ROUTES in setup.needs else ""}
                location / {{ {serve} }}
                location /origin/ {{ internal; proxy_pass http://origin/; }}
            }}
        """)


class Varnish(Contender):
    name = "varnish"
    lacks = Need.TLS | Need.REDIS
    # Its log cannot be turned off, but the records that every request writes can.
    access_records = "ReqHeader Timestamp ReqStart ReqMethod ReqURL ReqProtocol RespStatus ReqAcct"
    other_records = (
        "ReqUnset RespHeader RespUnset BereqHeader BerespHeader VCL_call VCL_return RespProtocol RespReason "
        "Hit Filters"
    )
    subroutines = {
        Need.COOKIES: "sub vcl_recv { return (hash); }",
        Need.ROUTES: "sub vcl_backend_response {" + " else ".join(
            f'if (bereq.url ~ "^{path}") {{ set beresp.http.X-Route = "{path}"; }}' for path in ROUTES) + "}",
        Need.WEBSOCKETS: """
            sub vcl_recv { if (req.http.Upgrade) { return (pipe); } }
            sub vcl_pipe { set bereq.http.Upgrade = req.http.Upgrade; set bereq.http.Connection = "upgrade"; }
        """,
        Need.COMPRESSION: """
            sub vcl_backend_response { set beresp.do_gzip = beresp.http.Content-Type ~ "^text/"; }
        """,
        Need.PURGES: 'sub vcl_recv { if (req.method == "PURGE") { return (purge); } }',
    }

    def command(self, setup: Setup, ports: Ports, folder: Path) -> list[str]:
        vcl, state = folder / "varnish.vcl", str(folder / "state")
        vcl.write_text(f"""
            vcl 4.1;
            backend origin {{ .host = "{LOOPBACK}"; .port = "{setup.origin}"; }}
            {setup.pick(self.subroutines)}
            {"" if setup.cacheable else "sub vcl_recv { return (pass); }"}
        """)
        logs = Need.ACCESS_LOG in setup.needs
        unlogged = self.other_records.split() + ([] if logs else self.access_records.split())
        command = [
            "varnishd", "-F", "-j", "none", "-T", "none", "-n", state, "-f", str(vcl),
            "-a", f"{LOOPBACK}:{ports.public}", "-s", f"malloc,{setup.storage or STORAGE}",
            "-p", "thread_pools=1", "-p", "thread_pool_min=200", "-p", "timeout_idle=3600",
            "-p", "vsl_mask=" + ",".join(f"-{record}" for record in unlogged),
        ]
        if logs:  # As a child of varnishd, the log's writer is counted and stopped with it.
            return ["sh", "-c", f"varnishncsa -t off -n {shlex.quote(state)} & exec {shlex.join(command)}"]
        return command + ["-p", "vsl_space=1m"]  # Or the unread log adds 80 MiB to its resident memory.


class Haproxy(Contender):
    name = "haproxy"
    lacks = Need.REDIS | Need.RANGES | Need.PURGES
    tunings = ("tune.bufsize 16384", "tune.bufsize 524288")
    directives = {
        Need.ACCESS_LOG: "log stdout format raw local0 \n option httplog clf",
        Need.ROUTES: """
            http-request set-var(txn.route) path,map_beg(routes.map)
            http-response set-header X-Route %[var(txn.route)]
        """,
        Need.COMPRESSION: """
            filter cache responses
            filter compression
            compression algo gzip
            compression type text/html
        """,
    }

    def command(self, setup: Setup, ports: Ports, folder: Path) -> list[str]:
        tls = f"bind {LOOPBACK}:{ports.secure} ssl crt {setup.certificate} alpn h2,http/1.1"
        splices = Need.UPLOADS in setup.needs and setup.tuning == self.tunings[0]
        (folder / "routes.map").write_text("".join(f"{path} {path}\n" for path in ROUTES))
        # Without strict limits it starts with fewer than two files for each connection: idle ones need one.
        (folder / "haproxy.cfg").write_text(f"""
            global
                maxconn {setup.connections()}
                no strict-limits
                {f"nbthread {setup.worker_count()}" if setup.worker_count() else ""}
                {setup.tuning}
            cache responses
                total-max-size {(setup.storage or STORAGE) // 2**20}
                max-object-size 16000000
                max-age 3600
                process-vary {"on" if Need.VARY in setup.needs else "off"}
            listen proxy
                mode http
                bind {LOOPBACK}:{ports.public}
                {tls if setup.certificate else ""}
                timeout connect 5s
                timeout client 1h
                timeout server 60s
                http-reuse always
                {"option splice-request" if splices else ""}
                {setup.pick(self.directives)}
                {"http-request cache-use responses" if setup.cacheable else ""}
                {"http-response cache-store responses" if setup.cacheable else ""}
                server origin {LOOPBACK}:{setup.origin}
        """.rstrip(" "))
        return ["haproxy", "-db", "-f", "haproxy.cfg"]


PEERS = (Nginx(), Varnish(), Haproxy())
