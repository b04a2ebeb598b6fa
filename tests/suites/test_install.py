"""`cmake --install`, and the examples that it installs."""

import os
import unittest

from lab import ROOT, Lab, run
from origin import Origin, expect_miss_then_hit


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.lab = cls.enterClassContext(Lab())
        cls.prefix = cls.lab.folder / "prefix"
        cls.levee = cls.prefix / "bin/levee"
        run(["cmake", "--install", os.environ["LEVEE_BUILD"], "--prefix", "/prefix"],
            env=os.environ | {"DESTDIR": str(cls.lab.folder)})

    def test_it_installs_nothing_outside_the_prefix(self):
        self.assertEqual([path for path in self.lab.folder.iterdir() if path.is_dir()], [self.prefix])

    def test_the_program_serves(self):
        origin = Origin(self.lab)
        expect_miss_then_hit(self, origin, self.lab.start_levee(origin.port, program=[self.levee]))

    def test_the_files_for_compose_and_kubernetes_pass_the_check(self):
        for name in ("compose", "kubernetes"):
            file = self.prefix / f"share/doc/levee/conf/{name}/levee.yaml"
            self.assertEqual(file.read_text(), (ROOT / f"conf/{name}/levee.yaml").read_text())
            checked = run([self.levee, "check", file], env=os.environ | {"LEVEE_ADMIN_TOKEN": "secret"})
            self.assertEqual(checked, f"{file}: ok\n")


if __name__ == "__main__":
    unittest.main()
