"""Builds and runs images without a Docker engine. It takes root."""

import contextlib
import ctypes
import json
import os
import shutil
from pathlib import Path

from lab import run

CLONE_NEWNET = 0x40000000
LOCAL_AUTHORITIES = "usr/local/share/ca-certificates"


class Images:
    """A store in the lab's folder, with stand-ins for the images that the Dockerfile starts from."""

    def __init__(self, lab):
        self.buildah = ["buildah", "--root", lab.folder / "store", "--runroot", lab.folder / "run",
                        "--storage-driver", "vfs"]
        run(["debootstrap", "--variant=minbase", "bookworm", lab.folder / "debian"])
        # Its downloads take this machine's way, so it trusts what this machine has been told to.
        shutil.copytree(f"/{LOCAL_AUTHORITIES}", lab.folder / "debian" / LOCAL_AUTHORITIES)
        self.stand_in("debian:bookworm-slim", lab.folder / "debian", "/")
        assert (micromamba := shutil.which("micromamba")), "building the image takes micromamba on the PATH"
        self.stand_in("mambaorg/micromamba:2", micromamba, "/bin/micromamba")

    def stand_in(self, tag, source, destination):
        empty = self.create("scratch")
        run([*self.buildah, "add", empty.name, source, destination])
        run([*self.buildah, "commit", "--rm", empty.name, tag])

    def build(self, context, tag, *flags):
        run([*self.buildah, "bud", "--isolation", "chroot", "--pull-never", "--format", "docker", "--layers",
             "--tag", tag, *flags, context])

    def config_of(self, tag):
        return json.loads(run([*self.buildah, "inspect", "--type", "image", tag]))["Docker"]["config"]

    def create(self, tag):
        return Container(self.buildah, run([*self.buildah, "from", "--pull-never", tag]).strip())


class Container:
    def __init__(self, buildah, name):
        self.buildah, self.name = buildah, name
        self.files = Path(run([*buildah, "mount", name]).strip())

    def command(self, *words, user=None):
        """What runs the words inside."""
        return [*self.buildah, "run", "--isolation", "chroot", *(["--user", user] if user else []),
                self.name, "--", *words]

    def run(self, *words, user=None):
        return run(self.command(*words, user=user))


@contextlib.contextmanager
def private_network():
    """Gives this thread and what it starts nothing but a loopback, on which every port is free."""
    def check(result):
        if result != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as before:
        check(libc.unshare(CLONE_NEWNET))
        try:
            run(["ip", "link", "set", "lo", "up"])
            yield
        finally:
            check(libc.setns(before.fileno(), CLONE_NEWNET))
