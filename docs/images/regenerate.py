"""Makes the docs' pictures. Needs `chromium` on PATH: python docs/images/regenerate.py"""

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

from playwright.sync_api import Browser, sync_playwright
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

HERE = Path(__file__).resolve().parent
ENV = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "TERM": "xterm"}
ENV.pop("SOLVI_TOKEN", None)
COLUMNS = 124
INBOX_ROW = "q79"
SESSION = [
    "solvi run spec.yaml cases.jsonl",
    "sed -i 's/2 \\* working_days/3 * working_days/' spec.yaml   # ask for more notice",
    "solvi diff traces.jsonl spec.yaml",
]
PAGE = """<meta charset="utf-8">
<body style="margin: 18px 22px; background: #161b24; color: #e4e8ef">
<pre style="font: 14px/20px 'DejaVu Sans Mono', monospace">{code}</pre>"""


def terminal_picture(folder: Path, browser: Browser) -> None:
    subprocess.run(["solvi", "init"], cwd=folder, env=ENV, check=True, capture_output=True)
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    for command in SESSION:
        console.print(Text.assemble(("$ ", "green"), (command, "bold")))
        if shown := _on_a_terminal(command, folder).replace("\r\n", "\n").rstrip():
            console.print(Text.from_ansi(shown), end="\n\n")
    lines = console.export_text(clear=False).rstrip().count("\n") + 1
    page = folder / "terminal.html"
    page.write_text(console.export_html(theme=MONOKAI, code_format=PAGE, inline_styles=True))
    _screenshot(browser, page.as_uri(), "terminal.png", 1090, 20 * lines + 36, "pre")


def page_pictures(folder: Path, browser: Browser) -> None:
    questions = runpy.run_path(str(HERE / "demo" / "simulation.py"))["questions"](1200)
    (folder / "rows.json").write_text(json.dumps(list(questions)))
    quietly = {"cwd": folder, "env": ENV, "stderr": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    subprocess.run(["solvi", "run", HERE / "demo", "rows.json"], **quietly)
    subprocess.run(["solvi", "report"], check=True, **quietly)
    _screenshot(browser, (folder / "report.html").as_uri(), "report.png", 1280, 1130, "tbody a")
    command = ["solvi", "review", "--web", "--port", "0", "--by", "analyst"]
    with subprocess.Popen(command, **quietly) as server:
        try:
            address = "{url}/#token={token}".format(**json.loads(server.stdout.readline()))
            shown = f'#list a:has(.id:text-is("{INBOX_ROW}"))', ".candidate td"
            _screenshot(browser, f"{address}&check=most_agree", "inbox.png", 1480, 712, *shown)
        finally:
            server.terminate()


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


def _screenshot(
    browser: Browser, url: str, name: str, width: int, height: int, *steps: str
) -> None:
    """`steps` are selectors: the last is waited for, and those before it are clicked."""
    page = browser.new_page(viewport={"width": width, "height": height})
    page.goto(url)
    for selector in steps[:-1]:
        page.click(selector)
    page.wait_for_selector(steps[-1])
    page.screenshot(path=HERE / name)


if __name__ == "__main__":
    if not (chromium := shutil.which("chromium")):
        sys.exit("install chromium first")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        for make in terminal_picture, page_pictures:
            with TemporaryDirectory() as scratch:
                make(Path(scratch), browser)
