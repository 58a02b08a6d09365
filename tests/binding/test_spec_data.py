"""The data files that a calibration rests on."""

import shutil

from solvi_cli.binding.data_reads import DataReads
from solvi_cli.binding.spec_data import changed_data
from solvi_cli.runtime.job import Job
from solvi_cli.spec.data import spec_data
from solvi_cli.spec.loader import load_spec

SPEC = """
facts:
  score: {call: rules.score, with: {typed: typed.bin, plain: plain.bin, folder: model}}
questions: {ok: {expr: score > 0}}
"""
RULES = """
from pathlib import Path
HERE = Path(__file__).parent
EARLY = (HERE / "early.txt").read_text()

def score(ticket: Path, typed: Path, plain, folder):
    return len(ticket.read_text() + (HERE / ("la" + "te.txt")).read_text())

def train():
    return open("train.csv")
"""
WEIGHTS = ["early.txt", "late.txt", "model/onnx/model.onnx", "plain.bin", "typed.bin"]


def test_weights_count_wherever_the_project_moves_and_the_rows_files_do_not(solvi):
    for name in (*WEIGHTS, "ticket.txt", "train.csv"):
        solvi.write(f"a/{name}", "1")
    solvi.write("a/rules.py", RULES)
    reads = DataReads()
    spec = load_spec(solvi.write("a/spec.yaml", SPEC))
    data, row = spec_data(spec, reads), {"ticket": "ticket.txt"}
    assert Job(spec).decide(1, row)["answers"]["ok"]["answer"] == "yes"
    stored = data.for_calibration([spec.inputs.facts(row)])
    reads.close()

    moved = shutil.move(solvi.folder / "a", solvi.folder / "b")
    (moved / "train.csv").unlink()
    solvi.write("b/ticket.txt", "2")
    assert changed_data(stored, moved) == []
    for name in WEIGHTS:
        solvi.write(f"b/{name}", "2")
    assert changed_data(stored, moved) == WEIGHTS
