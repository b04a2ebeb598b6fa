"""The image, the .deb and `cmake --install`, from a clone of the last commit on a bare Debian.

An optimised build takes minutes, so all of them come from the one in the Dockerfile's first stage.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from browser import Browser
from containers import Images, private_network
from lab import LOOPBACK, ROOT, Lab, run
from origin import Origin, expect_miss_then_hit

PORT = 8080
CONFFILE = "etc/levee/levee.yaml"
UNIT = "usr/lib/systemd/system/levee.service"


def levee_under(process):
    (pid,) = (pid for pid, name in process.descendants().items() if name == "levee")
    return pid


class Packages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        assert os.geteuid() == 0, "building an image without an engine takes root"
        lab = cls.enterClassContext(Lab())
        run(["git", "clone", ROOT.as_uri(), lab.folder / "clone"])
        cls.images = Images(lab)
        cls.images.build(lab.folder / "clone", "built", "--target", "build")
        cls.images.build(lab.folder / "clone", "levee")

    def setUp(self):
        self.enterContext(private_network())
        self.lab = self.enterContext(Lab())
        self.origin = Origin(self.lab, port=3000)  # Where the packaged file expects it.
        self.flags = ["--origin", f"http://{LOOPBACK}:{self.origin.port}"]

    def serve(self, command):
        proxy = self.lab.start(command)
        proxy.until(lambda: "listening on" in proxy.log())
        expect_miss_then_hit(self, self.origin, PORT)
        return proxy

    def test_the_image_serves_without_root_and_its_health_check_follows_the_proxy(self):
        config, container = self.images.config_of("levee"), self.images.create("levee")
        health_check = container.command(*config["Healthcheck"]["Test"][1:])

        def health():
            return subprocess.run(health_check, stdin=subprocess.DEVNULL, capture_output=True).returncode

        (container.files / "slow.yaml").write_text("clients: {drain_delay: 1h}")
        self.assertEqual(health(), 1)
        proxy = self.serve(container.command(*config["Entrypoint"], *self.flags, "--config", "/slow.yaml"))
        pid = levee_under(proxy)
        self.assertRegex(Path(f"/proc/{pid}/status").read_text(), r"Uid:\t65534\t65534\t")
        self.assertIn(f"listening on http://0.0.0.0:{PORT}", proxy.log())
        self.assertEqual(health(), 0)

        os.kill(pid, signal.SIGTERM)
        proxy.until(lambda: "finishing" in proxy.log())
        self.assertEqual(health(), 1)

    def test_the_image_serves_with_no_arguments_and_holds_no_compiler(self):
        config, container = self.images.config_of("levee"), self.images.create("levee")
        self.serve(container.command(*config["Entrypoint"], *config["Cmd"]))
        self.assertEqual(list(container.files.glob("usr/bin/*g++*")), [])

    def test_cmake_installs_a_program_that_outlives_the_clone(self):
        container = self.images.create("built")
        container.run("cmake", "--install", "build/release")
        shutil.rmtree(container.files / "src")
        self.serve(container.command("/usr/local/bin/levee", *self.flags, user="nobody"))

    def test_the_debs_program_needs_only_an_origin(self):
        self.serve(self.images.create("levee").command("/usr/bin/levee", *self.flags))

    def test_the_units_commands_serve_and_reload_as_its_user(self):
        container = self.images.create("levee")
        unit = (container.files / UNIT).read_text().replace("$$", "$")
        (user,), (start,), reload = (re.findall(f"^{key}=(.*)", unit, re.MULTILINE)
                                     for key in ("User", "ExecStart", "ExecReload"))
        self.assertNotEqual(container.run("id", "-u", user=user), "0\n")
        proxy = self.serve(container.command(*shlex.split(start), user=user))

        with open(container.files / CONFFILE, "a") as file:
            file.write("health_path: /up\n")
        for line in reload:
            container.run("env", f"MAINPID={levee_under(proxy)}", *shlex.split(line), user=user)

        proxy.until(lambda: "reloaded" in proxy.log())
        self.assertEqual(Browser(PORT).get("/up").text, "ok\n")
        self.assertTrue(Browser(PORT).get("/page").hit)

    def test_systemd_finds_the_unit_confined(self):
        unit = self.images.create("levee").files / UNIT
        report = run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit])
        self.assertIn("Overall exposure level", report)

    def test_the_deb_keeps_an_edited_file_until_it_is_purged(self):
        container = self.images.create("levee")
        (deb,) = self.images.create("built").files.glob("src/build/levee_*.deb")
        shutil.copy(deb, container.files / "levee.deb")
        (container.files / CONFFILE).write_text("origin: http://app:3000\n")

        container.run("dpkg", "--install", "/levee.deb", user="root")
        container.run("dpkg", "--remove", "levee", user="root")
        self.assertEqual((container.files / CONFFILE).read_text(), "origin: http://app:3000\n")
        self.assertFalse((container.files / "usr/bin/levee").exists())

        container.run("dpkg", "--purge", "levee", user="root")
        self.assertFalse((container.files / CONFFILE).parent.exists())


if __name__ == "__main__":
    unittest.main()
