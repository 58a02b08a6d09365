"""The ready specs on NATURAL PLAN: problems solved, and recorded models' mistakes caught.

SOLVI_DATA holds natural_plan/{trip_planning,calendar_scheduling,meeting_planning}.jsonl and
natural_plan_replies/{gemini15pro_5shot,reask_rounds}.jsonl.
"""

import json
import re
from collections import Counter
from pathlib import Path

from benchmarks.harness import ROOT, Figure, data_folder, duration, run_solvi, write_rows
from benchmarks.natural_plan_judge import judge_calendar, judge_meetings, judge_trip

CLOCK = r"\d+:\d\d(?: ?[AP]M)?"


def read_trip(row, reply):
    """The order and the stated days of the first plan in a reply, which is text or parsed JSON."""
    if isinstance(reply, dict):
        lines = [f"{stop.get('day_range')} {stop.get('place')}" for stop in reply["itinerary"]]
    else:
        lines = [line for line in reply.splitlines() if "Fly" not in line]
    stop = rf"\W*Days? (\d+)(?:\W+(\d+))?\b.*?({row['cities'].replace('**', '|')})"
    order, days = [], []
    for first, last, city in (m.groups() for line in lines if (m := re.match(stop, line))):
        if order and first == "1" and last:
            break
        if order[-1:] != [city]:
            order.append(city)
            days.append([int(first), 0])
        days[-1][1] = int(last or first)
    return {"order": order, "days": days} if order else None


def read_slot(row, reply):
    text = f"{reply['day']} {reply['time_range']}" if isinstance(reply, dict) else reply
    found = re.search(r"([A-Z][a-z]+day)\W+(\d+:\d\d)\W+(\d+:\d\d)", text)
    return found and {"slot": dict(zip(("day", "start", "end"), found.groups(), strict=True))}


def read_meetings(row, reply):
    if isinstance(reply, dict):
        met = [(m["person"], m["start_time"], m["end_time"]) for m in reply["itinerary"]]
    else:
        first_plan = "".join(reply.split("You start at")[:2])
        met = re.findall(rf"You meet (\w+) for [^.]*?from ({CLOCK}) to ({CLOCK})", first_plan)
    plan = [dict(zip(("person", "start", "end"), meeting, strict=True)) for meeting in met]
    return {"plan": plan} if plan else None


# spec: data file, task name in the replies, reply reader, judge
TASKS = {
    "trip": ("trip_planning", "trip", read_trip, judge_trip),
    "calendar": ("calendar_scheduling", "calendar", read_slot, judge_calendar),
    "meetings": ("meeting_planning", "meeting", read_meetings, judge_meetings),
}


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def decide(scratch, command, spec, rows):
    write_rows(scratch / "rows.jsonl", rows)
    run = run_solvi(scratch, command, ROOT / "specs" / spec / "spec.yaml", "rows.jsonl")
    return read_lines(run.output), run.seconds


def solved(scratch, spec, problems):
    judge = TASKS[spec][-1]
    rows = [{"problem": row["prompt_0shot"]} for row in problems]
    results, seconds = decide(scratch, "search", spec, rows)
    searches = [result["search"] for result in results]
    right = sum(
        not search["escalation"] and not judge(row, search["best"])
        for row, search in zip(problems, searches, strict=True)
    )
    exact, most = sum(s["exact"] for s in searches), max(s["asked"] for s in searches)
    return (
        f"{right} of {len(problems)} right, {exact} exact, at most {most:,} asked, "
        f"{duration(seconds)} in all"
    )


def caught(scratch, spec, replies):
    """`replies` are (problem, reply) pairs; a reply is None if nothing was parsed from it."""
    _, _, read, judge = TASKS[spec]
    plans = [(row, plan) for row, reply in replies if reply and (plan := read(row, reply))]
    rows = [{"problem": row["prompt_0shot"], **plan} for row, plan in plans]
    counts = Counter(
        f"{judge(row, **plan) or 'right'}, "
        + ("passed" if result["answers"]["valid"]["answer"] == "yes" else "caught")
        for (row, plan), result in zip(plans, decide(scratch, "ask", spec, rows)[0], strict=True)
    )
    kinds = "; ".join(f"{kind}: {count}" for kind, count in sorted(counts.items()))
    return f"{len(replies)} replies; no plan: {len(replies) - len(plans)}; {kinds}"


def measure(scratch: Path) -> list[Figure]:
    if (data := data_folder()) is None:
        return [Figure("NATURAL PLAN", "skipped: set SOLVI_DATA")]
    gemini = read_lines(data / "natural_plan_replies/gemini15pro_5shot.jsonl")
    deepseek = read_lines(data / "natural_plan_replies/reask_rounds.jsonl")
    figures = []
    for spec, (file, task, *_) in TASKS.items():
        problems = {row["id"]: row for row in read_lines(data / f"natural_plan/{file}.jsonl")}
        figures.append(Figure(f"{spec}: search", solved(scratch, spec, list(problems.values()))))
        replies = [(problems[r["id"]], r["reply"]) for r in gemini if r["task"] == task]
        figures.append(Figure(f"{spec}: Gemini 1.5 Pro", caught(scratch, spec, replies)))
        chats = [chat for chat in deepseek if chat["task"] == task]
        replies = [(problems[c["id"]], turn["parsed"]) for c in chats for turn in c["rounds"]]
        figures.append(Figure(f"{spec}: DeepSeek V3 and R1", caught(scratch, spec, replies)))
    return figures
