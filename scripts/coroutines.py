"""Finds the coroutines that g++ 12.2 miscompiles without a warning (GCC bug 106188).

Those are the ones that await in a condition and declare no variable in their outermost block. This reads
files as clang-format leaves them.
"""

import re
import sys
from pathlib import Path

COROUTINE = re.compile(r"^( *)(?:static )?Task<[^;{]*\{\n(.*?)^\1\}", re.M | re.S)
AWAITS_IN_CONDITION = re.compile(r"\b(?:if|while|switch) \((?:[^()]|\((?:[^()]|\([^()]*\))*\))*?co_await")
DECLARATION = r"(?!co_|return|using|else)[\w:]+(?:<.*>)?[&*]?(?: [\w:]+(?:<.*>)?[&*]?)* [\w\[].*?(?: =|[({;])"


def main(paths: list[str]) -> int:
    found = 0
    for path in paths:
        text = Path(path).read_text()
        for coroutine in COROUTINE.finditer(text):
            indent, body = coroutine.groups()
            if AWAITS_IN_CONDITION.search(body) and not re.search(f"^{indent}    {DECLARATION}", body, re.M):
                line = text.count("\n", 0, coroutine.start()) + 1
                print(f"{path}:{line}: g++ 12 miscompiles this coroutine: await into a variable first")
                found += 1
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
