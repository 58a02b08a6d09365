import re
import shutil

from project import ROOT


def test_a_kind_of_section_is_added_as_the_architecture_page_shows(solvi, tmp_path_factory):
    page = (ROOT / "docs/architecture.md").read_text()
    spec, diff, *files = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    package = tmp_path_factory.mktemp("changed") / "solvi_cli"
    shutil.copytree(ROOT / "solvi_cli", package)
    table = package / "spec/sections.py"
    above, added = (line[1:] for line in diff.splitlines())
    table.write_text(table.read_text().replace(above, f"{above}\n{added}"))
    for text in files:
        path = package / text.split()[1]
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    solvi.write("spec.yaml", spec)
    env = {"PYTHONPATH": package.parent}

    result = solvi.run({"country": "FR"}, {"country": "DE"}, {"country": "PT"}, env=env)

    assert [row["answers"]["high"]["answer"] for row in result.rows] == ["yes", "no", None]
    assert solvi("replay", "traces.jsonl", env=env).code == 0
