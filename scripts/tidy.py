"""Runs clang-tidy in parallel, skipping files that have passed before in any checkout."""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "levee" / "clang-tidy"


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


@functools.cache
def digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def without_files(command: str) -> list[str]:
    """CMake ends every command with `-o OBJECT -c SOURCE`."""
    words = shlex.split(command)
    return words[:words.index("-o")]


class Tidy:
    def __init__(self, tool: str, build: Path) -> None:
        self.tool = tool
        self.version = [line for line in run(tool, "--version").stdout.splitlines() if "version" in line]
        database = json.loads((build / "compile_commands.json").read_text())
        self.commands: dict[str, list[str]] = {e["file"]: without_files(e["command"]) for e in database}

    def command_for(self, file: Path) -> list[str]:
        """A header borrows the command of the source whose path is most like its own."""
        nearest = max(self.commands, key=lambda source: len(os.path.commonprefix([source, str(file)])))
        # Warnings are the compiler's business: clang's would differ from g++'s.
        words = [word for word in self.commands[nearest] if not word.startswith("-W")]
        return [*words, "-Wno-everything"]

    def fingerprint(self, file: Path, command: list[str]) -> str:
        """Covers all that decides the verdict, and not where the checkout is."""
        rule = run(*command, "-M", file).stdout
        inputs = shlex.split(rule.replace("\\\n", " "))[1:] or [str(file)]
        inputs += [str(config) for folder in file.parents if (config := folder / ".clang-tidy").exists()]
        parts = [*self.version, *command, *(f"{path} {digest(path)}" for path in inputs)]
        return hashlib.sha256("\n".join(parts).replace(str(ROOT), "").encode()).hexdigest()

    def check(self, file: Path) -> bool:
        command = self.command_for(file)
        mark = PASSED / self.fingerprint(file, command)
        if mark.exists():
            return True
        result = run(self.tool, "--quiet", file, "--", *command[1:])
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="", flush=True)
            return False
        mark.touch()
        return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, help="the clang-tidy to run")
    parser.add_argument("--build", required=True, type=Path, help="the folder with compile_commands.json")
    parser.add_argument("--jobs", required=True, type=int)
    parser.add_argument("files", nargs="+", type=Path)
    options = parser.parse_args()

    PASSED.mkdir(parents=True, exist_ok=True)
    tidy = Tidy(options.tool, options.build)
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = list(pool.map(tidy.check, [file.resolve() for file in options.files]))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
