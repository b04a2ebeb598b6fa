"""What the commands of the benchmark, the demo and the example share."""

import argparse
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("expected 1 or more")
    return int(text)


def build_levee() -> Path:
    if subprocess.run([ROOT / "scripts" / "build"], stdout=sys.stderr).returncode != 0:
        sys.exit("Levee did not build.")
    return ROOT / "build" / "levee"
