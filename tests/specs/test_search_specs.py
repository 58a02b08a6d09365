"""The ready specs for trips, calendars and meetings."""

import json
import random
import shutil
from itertools import permutations

import pytest
from project import ROOT


def problem(name):
    first = (ROOT / "examples" / name / "problems.jsonl").read_text().splitlines()[0]
    return json.loads(first)["problem"]


def decide(solvi, name, *rows, command="search"):
    solvi.write("rows.jsonl", list(rows))
    return solvi(command, ROOT / "specs" / name / "spec.yaml", "rows.jsonl")


def slot(start, end, day="Monday"):
    return {"day": day, "start": start, "end": end}


def meet(person, start, end):
    return {"person": person, "start": start, "end": end}


BEST = {
    "trip": ["Lisbon", "Zurich", "Naples", "Athens"],
    "calendar": slot("14:00", "15:00"),
    "meetings": [meet("Ben", "9:30AM", "10:15AM"), meet("Chen", "10:30AM", "11:30AM")],
}
WRONG = {
    "trip": [
        ({"order": BEST["trip"][::-1]}, "no direct flight from Naples to Zurich"),
        ({"order": ["Zurich", "Naples", "Athens"]}, "must be in Naples on days 4-7, not 2-5"),
        ({"order": BEST["trip"][:3]}, "Athens is visited 0 times"),
        ({"order": BEST["trip"], "days": [[1, 3], [4, 5], [4, 7], [7, 10]]}, "days 3-4, not 4-5"),
    ],
    "calendar": [
        ({"slot": slot("12:00", "13:00")}, "Ben is busy on Monday 10:30 - 12:30"),
        ({"slot": slot("14:30", "15:30")}, "Chen does not want to meet on Monday after 15:00"),
        ({"slot": slot("14:00", "14:30")}, "must last 60 minutes"),
        ({"slot": slot("8:00", "9:00")}, "work hours are 9:00 - 17:00"),
        ({"slot": slot("14:00", "15:00", "Friday")}, "must be on Monday"),
    ],
    "meetings": [
        ({"plan": [meet("Ada", "9:00AM", "11:00AM")]}, "you reach Ada at 9:10AM"),
        ({"plan": [meet("Ben", "10:00", "10:45")]}, "Ben is only there from 9:30AM to 10:30AM"),
        ({"plan": [meet("Ben", "9:30", "9:45")]}, "met for 15 minutes, and needs 45"),
        ({"plan": [meet("Dee", "9:30", "9:45")]}, "Dee is not one of the friends"),
    ],
}


@pytest.mark.parametrize("name", BEST)
def test_it_finds_the_plan_however_the_text_was_saved(solvi, name):
    pasted = problem(name).replace("\n", " \r\n").replace("'", "’")
    outcome = decide(solvi, name, {"problem": problem(name)}, {"problem": pasted})
    assert [(r["search"]["best"], r["search"]["exact"]) for r in outcome.rows] == [
        (BEST[name], True)
    ] * 2
    assert solvi("replay", "traces.jsonl").code == 0


@pytest.mark.parametrize("name", BEST)
def test_a_sentence_that_is_not_understood_is_refused(solvi, name):
    rows = [{"problem": f"{problem(name)} Avoid all bridges."}, {"problem": ""}]
    outcome = decide(solvi, name, *rows)
    assert outcome.code == 3 and [row["search"]["best"] for row in outcome.rows] == [None, None]
    assert "not understood: 'Avoid all bridges'" in outcome.rows[0]["search"]["escalation"]


@pytest.mark.parametrize("name", WRONG)
def test_the_checks_say_why(solvi, name):
    rows = [{"problem": problem(name), **plan} for plan, _ in WRONG[name]]
    results = decide(solvi, name, *rows, command="ask").rows
    for result, (_, why) in zip(results, WRONG[name], strict=True):
        assert result["answers"]["valid"]["answer"] == "no"
        assert why in result["answers"]["valid"]["why"]


@pytest.mark.parametrize("name", WRONG)
def test_the_same_spec_drives_a_model(solvi, name):
    plan, why = WRONG[name][0]
    ((fact, wrong),) = plan.items()
    shutil.copytree(ROOT / "specs" / name, solvi.folder, dirs_exist_ok=True)
    solvi.write(
        "student.py",
        f"""
        def reply(request):
            told = {why!r} in request["messages"][-1]["content"]
            return {json.dumps(BEST[name])!r} if told else {json.dumps(wrong)!r}
        """,
    )
    with (solvi.folder / "spec.yaml").open("a") as spec:
        spec.write(
            "models: {student: {call: student.reply}}\n"
            f"generators:\n  {fact}:\n"
            "    {model: student, prompt: '{{ problem }}', schema: {}}\n"
            f"refine: {{question: valid, proposer: {fact}}}\n"
        )
    refined = solvi.run({"problem": problem(name)}, command="refine").json["refine"]
    assert (refined["proposal"], len(refined["rounds"])) == (BEST[name], 2)
    assert solvi.run({"problem": problem(name)}).json["search"]["best"] == BEST[name]


def test_a_full_stop_in_a_citys_name_ends_no_sentence(solvi):
    text = problem("trip").replace("Zurich", "St. Gallen")
    best = decide(solvi, "trip", {"problem": text}).json["search"]["best"]
    assert best == ["Lisbon", "St. Gallen", "Naples", "Athens"]


def test_a_bare_day_continues_a_wish_and_earliest_means_earliest(solvi):
    text = (
        "You need to schedule a meeting for Al and Bo for half an hour between the work hours of "
        "9:00 to 17:00 on either Monday or Tuesday. Alhas no meetings the whole week. "
        "Bo's calendar is wide open the entire week. Bo do not want to meet on Monday. "
        "Tuesday before 13:00. The group would like to meet at their earlist availability."
    )
    assert decide(solvi, "calendar", {"problem": text}).json["search"]["best"]["start"] == "13:00"
    late = {"problem": text, "slot": slot("14:00", "14:30", "Tuesday")}
    assert "Tuesday 13:00 is free" in decide(solvi, "calendar", late, command="ask").answer["why"]


def test_the_bound_never_loses_a_friend(solvi):
    """Travel times are random, so a detour is often quicker than the direct way."""
    rng, rows, most = random.Random(0), [], []
    for _ in range(40):
        travel = {pair: rng.randint(1, 150) for pair in permutations(range(6), 2)}
        friends = {
            n: (rng.randint(1, 5), rng.randint(1, 3), rng.randint(15, 90)) for n in range(1, 6)
        }
        text = "".join(f"P{a} to P{b}: {minutes}. " for (a, b), minutes in travel.items())
        for n, (comes, stays, least) in friends.items():
            text += f"F{n} will be at P{n} from {comes}:00PM to {comes + stays}:00PM. "
            text += f"You'd like to meet F{n} for a minimum of {least} minutes. "
        rows.append({"problem": f"{text}You arrive at P0 at 12:00PM."})
        most.append(max(met(order, travel, friends) for order in permutations(friends)))
    assert [row["search"]["value"] for row in decide(solvi, "meetings", *rows).rows] == most


def met(order, travel, friends):
    place = now = 0
    for count, friend in enumerate(order):
        comes, stays, least = friends[friend]
        place, now = friend, max(now + travel[place, friend], comes * 60) + least
        if now > (comes + stays) * 60:
            return count
    return len(order)
