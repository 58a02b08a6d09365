"""Judges NATURAL PLAN answers without the ready specs' code, from the data set's own fields
wherever it has them. Each judge gives None for a right plan, else the kind of mistake."""

import re
from itertools import pairwise


def minutes(time):
    """NaN, which fails every comparison, for what is no time of day."""
    if not (found := re.fullmatch(r"(\d\d?):([0-5]\d) ?([AP]M)?", str(time))):
        return float("nan")
    hours, mins, half = found.groups()
    return (int(hours) % 12 + 12 * (half == "PM") if half else int(hours)) * 60 + int(mins)


def judge_trip(row, order, days=None):
    stays = dict(
        zip(row["cities"].split("**"), map(int, row["durations"].split("**")), strict=True)
    )
    story, flights = row["prompt_0shot"].split("have direct flights:")
    if sorted(order) != sorted(stays):
        return "invalid"
    for a, b in pairwise(order):
        if not re.search(rf"\b({a} and {b}|{b} and {a}|from {a} to {b})\b", flights):
            return "invalid"
    visits, today = {}, 1
    for city in order:
        visits[city] = [today, today + stays[city] - 1]
        today = visits[city][1]
    for sentence in story.split("."):
        if window := [int(day) for day in re.findall(r"day (\d+)", sentence)]:
            [(first, last)] = [visits[city] for city in stays if city in sentence]
            if first > window[0] or last < window[1]:
                return "invalid"
    return "invalid" if days not in (None, list(visits.values())) else None


def judge_calendar(row, slot):
    _, task, schedules, wishes = row["prompt_0shot"].split("\n\n")
    taken, day = set(), None
    # One scan for both parts: a day's name, then whatever narrows it.
    for name, start, end in re.findall(r"(\w+day) during|([\d:]+) to ([\d:]+)", schedules):
        day = name or day
        if start:
            taken |= {(day, minute) for minute in range(minutes(start), minutes(end))}
    for day, side, time in re.findall(r"(\w+day)(?: (before|after) ([\d:]+))?\.", wishes):
        start = minutes(time) if side == "after" else 0
        taken |= {(day, m) for m in range(start, minutes(time) if side == "before" else 1440)}
    length = int(row["duration"] * 60)
    free = [
        (day, start, start + length)
        for day in re.findall(r"\w+day", task)
        for start in range(9 * 60, 17 * 60 - length + 1, 5)
        if taken.isdisjoint((day, minute) for minute in range(start, start + length))
    ]
    allowed = free[:1] if "earlist" in wishes else free
    proposed = (slot["day"], minutes(slot["start"]), minutes(slot["end"]))
    return None if proposed in allowed else "invalid"


def judge_meetings(row, plan):
    (place, now), *friends = row["constraints"]
    now, unmet = minutes(now), {name: rest for name, *rest in friends}
    for meeting in plan:
        if meeting["person"] not in unmet:
            return "invalid"
        goal, window, least = unmet.pop(meeting["person"])
        comes, leaves = map(minutes, window.split(" to "))
        start, end = minutes(meeting["start"]), minutes(meeting["end"])
        now += 0 if goal == place else row["dist_matrix"][place][goal]
        if not max(now, comes) <= start <= end - least <= leaves - least:
            return "invalid"
        place, now = goal, end
    most = sum(step.startswith("You meet") for step in row["golden_plan"])
    return "too few friends" if len(plan) < most else None
