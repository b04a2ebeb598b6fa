"""What nginx needs to run from a folder of its own, as a contender or as the origin."""

from pathlib import Path

LUA_MODULES = "".join(
    f"load_module /usr/lib/nginx/modules/{name}.so;" for name in ("ndk_http_module", "ngx_http_lua_module"))


def nginx_command(folder: Path, http: str, main: str = "", connections: int = 4096) -> list[str]:
    temp_paths = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        {main}
        daemon off;
        pid nginx.pid;
        events {{ worker_connections {connections}; }}
        http {{
            {" ".join(f"{name}_temp_path {name};" for name in temp_paths)}
            access_log off;
            default_type application/octet-stream;
            keepalive_requests 1000000000;
            keepalive_timeout 1h;
            open_file_cache max=10000 inactive=1h;
            open_file_cache_valid 1h;
            {http}
        }}
    """)
    return ["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
