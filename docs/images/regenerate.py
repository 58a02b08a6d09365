"""Makes the README's two pictures. Needs `chromium` on PATH: python docs/images/regenerate.py"""

import io
import json
import os
import pty
import runpy
import shutil
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

HERE = Path(__file__).resolve().parent
ENV = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "TERM": "xterm"}
COLUMNS = 124
SESSION = [
    "solvi run spec.yaml cases.jsonl",
    "sed -i 's/2 \\* working_days/3 * working_days/' spec.yaml   # ask for more notice",
    "solvi diff traces.jsonl spec.yaml",
]
PAGE = """<meta charset="utf-8">
<body style="margin: 18px 22px; background: #161b24; color: #e4e8ef">
<pre style="font: 14px/20px 'DejaVu Sans Mono', monospace">{code}</pre>"""


def terminal_picture(folder: Path) -> None:
    subprocess.run(["solvi", "init"], cwd=folder, env=ENV, check=True, capture_output=True)
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    for command in SESSION:
        console.print(Text.assemble(("$ ", "green"), (command, "bold")))
        if shown := _on_a_terminal(command, folder).replace("\r\n", "\n").rstrip():
            console.print(Text.from_ansi(shown), end="\n\n")
    lines = console.export_text(clear=False).rstrip().count("\n") + 1
    page = folder / "terminal.html"
    page.write_text(console.export_html(theme=MONOKAI, code_format=PAGE, inline_styles=True))
    _screenshot(page, HERE / "terminal.png", 1090, 20 * lines + 36)


def report_picture(folder: Path) -> None:
    questions = runpy.run_path(str(HERE / "demo" / "simulation.py"))["questions"](1200)
    (folder / "rows.json").write_text(json.dumps(list(questions)))
    subprocess.run(
        ["solvi", "run", HERE / "demo", "rows.json"], cwd=folder, env=ENV, stdout=subprocess.DEVNULL
    )
    subprocess.run(["solvi", "report"], cwd=folder, env=ENV, check=True)
    _screenshot(folder / "report.html", HERE / "report.png", 1240, 940)


def _on_a_terminal(command: str, folder: Path) -> str:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, COLUMNS))
    with subprocess.Popen(command, shell=True, cwd=folder, env=ENV, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux reports that the other end has closed
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode()


def _screenshot(page: Path, picture: Path, width: int, height: int) -> None:
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--hide-scrollbars"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    flags += [f"--user-data-dir={page.parent / 'profile'}", f"--window-size={width},{height}"]
    command = ["chromium", *flags, f"--screenshot={picture}", page.as_uri()]
    subprocess.run(command, check=True, capture_output=True)


if __name__ == "__main__":
    if not shutil.which("chromium"):
        sys.exit("install chromium first")
    for make in terminal_picture, report_picture:
        with TemporaryDirectory() as scratch:
            make(Path(scratch))
