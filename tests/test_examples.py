"""The examples, and every template of `init` with its CI workflow, run as a user would run them."""

import json
import os
import subprocess

import jsonschema_rs
import pytest
import yaml
from project import ROOT, SOLVI, needs

TEMPLATES = sorted(spec.parent.name for spec in ROOT.glob("specs/*/spec.yaml"))
WORKFLOW = ".github/workflows/solvi.yml"


def shell(folder, *command, **env):
    env = {**os.environ, "PATH": f"{SOLVI.parent}{os.pathsep}{os.environ['PATH']}", **env}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, input="")


def workflow_steps(solvi):
    steps = yaml.safe_load((solvi.folder / WORKFLOW).read_text())["jobs"]["gates"]["steps"]
    return {step["name"]: step["run"] for step in steps if "run" in step}


@needs("jq")
@pytest.mark.parametrize("name", [*TEMPLATES, "ci", "contracts"])
def test_an_example_runs_from_any_folder_and_leaves_nothing_there(tmp_path, name):
    done = shell(tmp_path, ROOT / "examples" / name / "run.sh")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.strip()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_template_passes_its_own_workflow_with_no_server(solvi, template):
    assert solvi("init", template).code == 0
    steps = workflow_steps(solvi)
    for step in "Check the spec", "Test the cases":
        done = shell(solvi.folder, "bash", "-ec", steps[step], GITHUB_STEP_SUMMARY="summary.md")
        assert (done.returncode, json.loads(done.stdout).get("warnings", [])) == (0, []), done
    assert "solvi test: passed" in (solvi.folder / "summary.md").read_text()


def test_the_workflow_stops_a_change_that_flips_the_baseline(solvi):
    solvi("init")
    solvi("init", "--into", "baseline")
    assert solvi("run", "baseline", "cases.jsonl", "--trace", "baseline/traces.jsonl").code == 0
    steps = workflow_steps(solvi)

    def gates():
        scripts = steps["Replay the baseline"], steps["Compare with the baseline"]
        ran = [shell(solvi.folder, "bash", "-ec", s, GITHUB_STEP_SUMMARY="s.md") for s in scripts]
        return [done.returncode for done in ran]

    assert gates() == [0, 0]
    solvi.write("spec.yaml", (solvi.folder / "spec.yaml").read_text().replace("2 * w", "3 * w"))
    assert gates() == [0, 1]


@pytest.mark.parametrize(("source", "code"), [("", 1), ("solvi", 1), ("./vendor/solvi-cli", 0)])
def test_the_workflow_never_installs_by_name(solvi, source, code):
    solvi("init")
    script = 'pip() { echo "$@"; }\n' + workflow_steps(solvi)["Install"]
    done = shell(solvi.folder, "bash", "-ec", script, SOLVI_SOURCE=source)
    assert (done.returncode, done.stdout) == (code, "" if code else f"install {source}\n")


@pytest.mark.parametrize("taken", ["spec.yaml", "rules.py", WORKFLOW])
def test_init_writes_nothing_if_one_of_its_files_is_there(solvi, taken):
    mine = solvi.write(taken, "mine")
    result = solvi("init")
    assert (result.code, taken in result.stderr) == (2, True)
    assert [path for path in solvi.folder.rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "mine"


def test_a_misspelt_template_is_named(solvi):
    assert "did you mean 'extract'" in solvi("init", "extrct").stderr


def test_the_schema_accepts_the_ready_specs_and_refuses_mistakes(solvi):
    validator = jsonschema_rs.validator_for(solvi("schema").json)
    for template in TEMPLATES:
        validator.validate(yaml.safe_load((ROOT / "specs" / template / "spec.yaml").read_text()))
    questions = {"questions": {"q": {"expr": True}}}
    assert validator.is_valid({**questions, "facts": None})
    assert not validator.is_valid({**questions, "checks": {"c": {"expr": "x", "hrad": True}}})
    assert not validator.is_valid({**questions, "models": {"m": {"max_tokens": "many"}}})


def test_the_help_shows_which_arguments_can_be_left_out(solvi):
    text = solvi("run", "--help").stdout
    assert "solvi run [OPTIONS] [SPEC] INPUT" in text
    assert "<bool>" not in text


def test_every_command_has_an_example_and_completes_in_a_shell(solvi):
    from typer.main import get_command

    from solvi_cli.cli.app import build_app

    unvisited = [get_command(build_app())]
    while unvisited:
        command = unvisited.pop()
        assert "Example: solvi " in command.help, command.name
        unvisited += getattr(command, "commands", {}).values()
    for words, offered in ("solvi expl", "explain"), ("solvi init ext", "extract"):
        env = {"_SOLVI_COMPLETE": "complete_bash", "COMP_WORDS": words}
        assert solvi(env={**env, "COMP_CWORD": str(words.count(" "))}).stdout.split() == [offered]
