"""Run the named benchmarks, or all, and print a Markdown table for each."""

import os
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).parent


def main() -> None:
    known = sorted(p.stem for p in HERE.glob("[a-z]*.py") if "\ndef measure(" in p.read_text())
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"no benchmark '{min(unknown)}'; there are: {', '.join(known)}")
    # Both sides keep their bytecode, as Python does unless it is told not to.
    sys.dont_write_bytecode = False
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for name in sys.argv[1:] or known:
        with TemporaryDirectory() as scratch:
            figures = import_module(f"benchmarks.{name}").measure(Path(scratch))
        print(
            f"\n### {name}\n\n| what | solvi-cli | beside | ratio | target |\n|---|--:|--:|--:|---|"
        )
        for figure in figures:
            ratio = "" if figure.ratio is None else f"{figure.ratio:,.{2 * (figure.ratio < 10)}f}x"
            cells = (figure.what, figure.ours, figure.other, ratio, figure.target)
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
