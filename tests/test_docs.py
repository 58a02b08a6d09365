"""The docs' examples run, their links lead somewhere, and the references are current.

A block with a title is written to that file, and any other `sh` or `python` block is run. A command
must succeed unless its line ends in `# exits N`, and must print each line that follows a `#>`.
"""

import os
import re
import runpy
import shutil
import subprocess
import sys

import pytest
from project import ROOT, SOLVI, needs

from solvi_cli.models.reply import Reply
from solvi_cli.trace.records import Decision, Header

PAGES = sorted((ROOT / "docs").glob("*.md"))
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.DOTALL | re.MULTILINE)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
EXITS = re.compile(r" +# exits (\d+)\b.*")
PRINTS = re.compile(r"^#> (.*)", re.MULTILINE)


def blocks(page):
    return [found for found in BLOCK.findall(page.read_text()) if found[1] or found[0] in RUNNERS]


@needs("jq")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_a_pages_examples_run_in_order(solvi, page):
    for folder in "specs", "examples":
        shutil.copytree(ROOT / folder, solvi.folder / folder)
    env = {**os.environ, "PATH": f"{SOLVI.parent}{os.pathsep}{os.environ['PATH']}"}
    for language, title, text in blocks(page):
        if title:
            solvi.write(title, text.encode())
            continue
        script = EXITS.sub(r" && exit 99 || test $? = \1", text)
        done = subprocess.run(
            [*RUNNERS[language], script], cwd=solvi.folder, env=env, capture_output=True, input=b""
        )
        printed = done.stdout.decode()
        assert done.returncode == 0, f"{text}\n{printed}\n{done.stderr.decode()}"
        assert set(PRINTS.findall(text)) <= set(printed.splitlines()), f"{text}\n{printed}"


def test_the_readmes_first_command_decides_with_no_server(solvi):
    command = re.search(r"^\./dev solvi (.*)$", (ROOT / "README.md").read_text(), re.MULTILINE)[1]
    result = solvi(*command.split(), "--trace", solvi.folder / "traces.jsonl", cwd=ROOT)
    assert (result.code, "recorded" in result.stderr) == (0, True)
    assert solvi("replay").json["decisions"] == len(result.rows)


@pytest.mark.parametrize(
    "page", [*PAGES, *ROOT.glob("*.md"), ROOT / "specs/README.md"], ids=lambda page: page.name
)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in readme] == []


def test_the_trace_format_names_every_stored_key():
    page = (ROOT / "docs/trace-format.md").read_text()
    keys = {*Header.__annotations__, *Decision.__annotations__, *Reply.__struct_fields__}
    assert {key for key in keys if f"`{key}`" not in page} == {"read_from"}  # added by readers


def test_the_generated_references_are_current():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text() == text, "run: ./dev python docs/generate.py"
