"""Candidates that a limit stopped, the rule `lead`, and tallies from the first release."""

import shutil

import pytest
from project import ROOT

from solvi_cli import OverLimit, consensus


def key(candidate):
    if candidate in ("slow", "big"):
        raise (TimeoutError if candidate == "slow" else OverLimit)(f"too {candidate}")
    return 1 / len(candidate) and candidate


@pytest.mark.parametrize(
    ("candidates", "winner", "outcome"),
    [
        (["a", "a", "slow", "big", "big"], None, "over_limit"),
        (["a", "b", "a", "b", "slow", "slow", "slow"], None, "over_limit"),
        (["a", "a", "b", "slow", "slow"], None, "over_limit"),
        (["a", "a", "a", "b", "slow", "slow"], "a", "majority"),
        (["a", "a", "slow", "big"], "a", "majority"),
        (["a", "", "", None, None], "a", "majority"),
        (["slow", "big"], None, "no_answer"),
    ],
)
def test_stopped_candidates_that_could_have_changed_the_winner_leave_none(
    candidates, winner, outcome
):
    tally = consensus(candidates, key)
    assert (tally["value"], tally["outcome"]) == (winner, outcome)
    assert winner or "too slow" in tally["why"]


def test_a_limit_on_prefer_counts_too():
    assert consensus(["a", "slow", "slow"], prefer=key)["outcome"] == "over_limit"


def test_a_vote_stops_at_its_lead(solvi):
    solvi.write(
        "spec.yaml",
        """
        agreements: {best: {of: items, stop: {rule: lead, by: 3}}}
        questions: {answer: {expr: "True", returns: best}}
        """,
    )
    rows = [{"items": list(items)} for items in ("aaaaaaaaaa", "abcaaabbbb", "aabb")]
    tallies = [row["facts"]["best_tally"] for row in solvi.run(*rows, flags=["--facts"]).rows]
    assert [(t["drawn"], t["lead"], t["drawn_share"], t["share"]) for t in tallies] == [
        (3, 3, 1, 0.3),
        (6, 3, 4 / 6, 0.4),
        (4, 0, 0.5, 0.5),
    ]


def test_votes_of_the_first_release_replay_unless_the_answer_changes(solvi):
    shutil.copytree(ROOT / "tests/golden/votes-v1", solvi.folder, dirs_exist_ok=True)
    spec = (solvi.folder / "spec.yaml").read_text()
    assert solvi("replay", "traces.jsonl").json["ok"]
    solvi.write("spec.yaml", spec.replace("keys.label", "keys.text"))
    (mismatch,) = solvi("replay", "traces.jsonl").json["mismatches"]
    assert (mismatch["id"], mismatch["step"]) == ("case", "label")


def test_check_warns_of_a_share_that_an_early_stop_cannot_reach(solvi):
    solvi.write("rules.py", "def most(early_agreement):\n    return early_agreement > 0.5\n")
    solvi.write(
        "spec.yaml",
        """
        inputs: {items: list, least: {type: float, default: 0.6}}
        models: {m: {url: "http://127.0.0.1:1"}}
        generators: {samples: {model: m, prompt: Say, k: 5}}
        agreements:
          early: {of: items, stop: {rule: beta}}
          late: {of: samples, stop: {rule: lead, by: 3}}
        checks:
          a: {expr: early_agreement >= least}
          b: {expr: "late_tally['support'] > 3"}
          c: rules.most
          d: {expr: late_agreement >= 0.6}
          e: {expr: "early_tally['drawn_share'] >= least and early_tally['drawn'] < 9"}
        questions: {answer: {expr: a and b and c and d and e}}
        """,
    )
    warnings = solvi("check", "spec.yaml").json["warnings"]
    found = [w["where"] for w in warnings if w["kind"] == "unreachable-share"]
    assert sorted(found) == ["spec.yaml:10", "spec.yaml:8", "spec.yaml:9"]
