"""The manual: its links, and the steps of its first page."""

import os
import re
import shlex
import unittest

from lab import LOOPBACK, ROOT, Lab, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A file to save, or a command with what it prints.
STEP = re.compile(r"^```yaml\n((?:.*\n)*?)```|^    \$ (.*)\n((?:    [^$].*\n)*)", re.MULTILINE)
READY = {"levee": "admin on", "python3": "Serving HTTP", "redis-server": "Ready to accept"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def pattern_of(printed):
    """`...` stands for any lines, and a ttl for any other."""
    lines = (line.removeprefix("    ") for line in printed.splitlines(keepends=True))
    pattern = "".join(r"(?:.*\n)*" if line == "...\n" else re.escape(line) for line in lines)
    return r"\A" + re.sub(r"ttl=\d+", r"ttl=\\d+", pattern) + r"\Z"


class Links(unittest.TestCase):
    def test_each_leads_to_a_file_and_a_heading(self):
        links = [(page, *link) for page in PAGES
                 for link in re.findall(r"\]\((?!https?:)([^#)]*)#?([^)]*)\)", page.read_text())]
        self.assertGreater(len(links), 50)
        for page, path, anchor in links:
            with self.subTest(page=page.name, path=path, anchor=anchor):
                target = page.parent / path if path else page
                self.assertTrue(target.exists())
                if anchor:
                    self.assertIn(anchor, anchors(target))

    def test_the_readme_lists_every_page(self):
        for page in PAGES[1:]:
            self.assertIn(f"](docs/{page.name})", PAGES[0].read_text())


class GettingStarted(unittest.TestCase):
    def setUp(self):
        self.lab = self.enterContext(Lab())
        self.ports = {port: str(self.lab.reserve_port()) for port in "3000 7001 8080 8081 8090 8091".split()}

    def on_free_ports(self, text):
        return re.sub("|".join(self.ports), lambda port: self.ports[port[0]], text)

    def command_of(self, line):
        """With the default addresses written out, so that they move too."""
        line = line.removesuffix(" &")
        if line.startswith("levee ") and "--admin" not in line:
            line += f" --admin {LOOPBACK}:8081" + (f" --listen {LOOPBACK}:8080" if "--config" in line else "")
        return re.sub("^levee", lambda _: shlex.quote(os.environ["LEVEE_BINARY"]), self.on_free_ports(line))

    def test_each_command_prints_what_the_page_shows(self):
        steps = STEP.findall((ROOT / "docs/getting-started.md").read_text())
        self.assertGreater(len(steps), 15)
        for yaml, line, printed in steps:
            if yaml:
                (self.lab.folder / "levee.yaml").write_text(self.on_free_ports(yaml))
            elif line.endswith(" &"):
                server = self.lab.start(shlex.split(self.command_of(line)), {"PYTHONUNBUFFERED": "1"})
                server.until(lambda: READY[line.split()[0]] in server.log())
            else:
                self.assertRegex(run(self.command_of(line), shell=True), pattern_of(printed), line)


if __name__ == "__main__":
    unittest.main()
