"""Load from h2load, for what wrk cannot do."""

import asyncio
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .client import BROWSER
from .lab import LOOPBACK, Lab, Void

HTTP1 = ("--h1", "--clients=64")
HTTP2 = ("--clients=16", "--max-concurrent-streams=16")


def make_certificate(folder: Path) -> Path:
    """One file that holds the key too."""
    file = folder / "site.pem"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
         "-subj", "/CN=localhost", "-keyout", file, "-out", file],
        check=True, capture_output=True)
    return file


async def load(
    port: int, targets: Sequence[str], size: int, options: Sequence[str], cpu: int | None,
    scheme: str = "https", status: int = 200,
) -> int:
    """Returns how many requests were answered, all of them well."""
    with Lab() as lab:
        folder = lab.folder("h2load")
        (folder / "urls").write_text("".join(f"{scheme}://{LOOPBACK}:{port}{target}\n" for target in targets))
        h2load = lab.spawn([
            "h2load", *options, "--input-file=urls", "--tls13-ciphers=TLS_AES_128_GCM_SHA256",
            *(f"--header={':authority' if name == 'Host' else name}: {value}"
              for name, value in BROWSER.items()),
        ], folder, cpu)
        await asyncio.wait_for(asyncio.to_thread(h2load.popen.wait), 600)
        report = h2load.log.read_text()
    requests = re.search(r"([1-9]\d*) succeeded, 0 failed, 0 errored", report)
    data = re.search(r"\((\d+)\) data", report)
    wrong_class = re.search(rf"[1-9]\d* (?!{status // 100})\dxx", report)
    if wrong_class or not (requests and data) or int(requests[1]) * size > int(data[1]):
        raise Void(f"h2load saw errors, short answers or none: {report[-700:]}")
    return int(requests[1])
