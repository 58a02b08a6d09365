"""A day of meeting as many friends as possible, read from NATURAL PLAN's wording.

A candidate is a list of `{"person": "Kenneth", "start": "2:15PM", "end": "3:45PM"}`.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from solvi_cli import Fail, Tree

Plan = list[dict[str, str]]

TIME = r"\d\d?:\d\d ?[AP]M"
TRAVEL = r"(?P<origin>.+) to (?P<goal>.+): (?P<minutes>\d+)"
ARRIVAL = rf"You arrive at (?P<place>.+) at (?P<time>{TIME})"
WINDOW = rf"(?P<person>.+) will be at (?P<place>.+) from (?P<comes>{TIME}) to (?P<leaves>{TIME})"
WISH = r"You'd like to meet (?P<person>.+) for a minimum of (?P<minutes>\d+) minutes"
HEADINGS = r"Travel distances \(in minutes\): |CONSTRAINTS: "
FRAMING = (
    r"You are visiting [^.]+ for the day and want to meet as many friends as possible"
    r"|Solve the problem by considering various different schedules and picking the best one to "
    r"optimize your goals"
    r"|Your response should start with 'SOLUTION:'"
)


class Friend(NamedTuple):
    place: str
    comes: int
    leaves: int
    minutes: int


class Day(NamedTuple):
    """Times are minutes after midnight."""

    place: str
    starts: int
    friends: dict[str, Friend]
    travel: dict[tuple[str, str], int]


def day(problem: str) -> Day:
    """Read the problem. A sentence that is not understood is refused, as it may be a constraint."""
    travel, windows, wishes, arrivals = {}, [], [], []
    text = re.sub(HEADINGS, "", " ".join(problem.replace("’", "'").split()))
    for sentence in text.removesuffix(".").split(". "):
        if found := re.fullmatch(TRAVEL, sentence):
            travel[found["origin"], found["goal"]] = int(found["minutes"])
        elif found := re.fullmatch(ARRIVAL, sentence):
            arrivals.append((found["place"], _minutes(found["time"])))
        elif found := re.fullmatch(WINDOW, sentence):
            windows.append(found)
        elif found := re.fullmatch(WISH, sentence):
            wishes.append((found["person"], int(found["minutes"])))
        elif not re.fullmatch(FRAMING, sentence):
            raise ValueError(f"this sentence is not understood: {sentence!r}")
    if len(arrivals) != 1:
        raise ValueError("the problem must say once where and when you arrive")
    lengths = dict(wishes)
    if len(wishes) != len(lengths) or sorted(lengths) != sorted(w["person"] for w in windows):
        raise ValueError("each friend needs one 'will be at' and one 'like to meet' sentence")
    friends = {
        w["person"]: Friend(
            w["place"], _minutes(w["comes"]), _minutes(w["leaves"]), lengths[w["person"]]
        )
        for w in windows
    }
    [(place, starts)] = arrivals
    goals = sorted({friend.place for friend in friends.values()})
    for origin in [place, *goals]:
        travel[origin, origin] = 0
        if unknown := [goal for goal in goals if goal != origin and (origin, goal) not in travel]:
            raise ValueError(f"no travel time is given from {origin} to {unknown[0]}")
    return Day(place, starts, friends, travel)


def plans(day: Day) -> Tree:
    """One more friend at each step, met as early and as briefly as allowed, which loses nothing."""
    # A detour can beat the direct way, so the bound only counts on the shortest way into a place.
    nearest = {
        goal: min((m for (a, b), m in day.travel.items() if b == goal and a != b), default=0)
        for _, goal in day.travel
    }

    def longer(plan: Plan) -> Iterator[Plan]:
        place, now, unmet = _after(day, plan)
        for person, friend in sorted(unmet.items(), key=lambda item: item[1].leaves):
            start = max(now + day.travel[place, friend.place], friend.comes)
            if (end := start + friend.minutes) <= friend.leaves:
                yield [*plan, {"person": person, "start": _clock(start), "end": _clock(end)}]

    def most_friends(plan: Plan) -> int:
        place, now, unmet = _after(day, plan)
        return len(plan) + sum(
            now + (friend.place != place) * nearest[friend.place] + friend.minutes <= friend.leaves
            for friend in unmet.values()
        )

    return Tree([], longer, bound=most_friends)


def each_friend_once(day: Day, plan: Plan) -> bool | Fail:
    met = Counter(person for person, _, _ in _meetings(plan))
    return _unless(
        [f"{person} is not one of the friends" for person in met if person not in day.friends]
        + [f"{person} is met {times} times" for person, times in met.items() if times > 1]
    )


def friends_present(day: Day, plan: Plan) -> bool | Fail:
    return _unless(
        [
            f"{person} is only there from {_clock(friend.comes)} to {_clock(friend.leaves)}"
            for person, start, end in _meetings(plan)
            if (friend := day.friends.get(person)) and (start < friend.comes or end > friend.leaves)
        ]
    )


def long_enough(day: Day, plan: Plan) -> bool | Fail:
    return _unless(
        [
            f"{person} is met for {end - start} minutes, and needs {friend.minutes}"
            for person, start, end in _meetings(plan)
            if (friend := day.friends.get(person)) and end - start < friend.minutes
        ]
    )


def time_to_travel(day: Day, plan: Plan) -> bool | Fail:
    place, now, late = day.place, day.starts, []
    for person, start, end in _meetings(plan):
        if friend := day.friends.get(person):
            if (arrive := now + day.travel[place, friend.place]) > start:
                late.append(
                    f"leaving {place} at {_clock(now)} you reach {person} at {_clock(arrive)}, "
                    f"after {_clock(start)}"
                )
            place, now = friend.place, end
    return _unless(late)


def _after(day: Day, plan: Plan) -> tuple[str, int, dict[str, Friend]]:
    """Where and when a plan ends, and whom it has not met."""
    met = {meeting["person"] for meeting in plan}
    unmet = {person: friend for person, friend in day.friends.items() if person not in met}
    if not plan:
        return day.place, day.starts, unmet
    return day.friends[plan[-1]["person"]].place, _minutes(plan[-1]["end"]), unmet


def _meetings(plan: Plan) -> list[tuple[str, int, int]]:
    try:
        return [(m["person"], _minutes(m["start"]), _minutes(m["end"])) for m in plan]
    except (KeyError, TypeError):
        raise ValueError("each meeting needs a person, a start and an end") from None


@lru_cache(maxsize=2048)
def _minutes(time: str) -> int:
    if found := re.fullmatch(r"(0?[1-9]|1[0-2]):([0-5]\d) ?([AP])M", time):
        return (int(found[1]) % 12 + 12 * (found[3] == "P")) * 60 + int(found[2])
    if found := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", time):
        return int(found[1]) * 60 + int(found[2])
    raise ValueError(f"{time!r} is not a time such as 2:15PM or 14:15")


def _clock(minutes: int) -> str:
    hours = minutes // 60 % 24
    return f"{hours % 12 or 12}:{minutes % 60:02}{'AM' if hours < 12 else 'PM'}"


def _unless(reasons: list[str]) -> bool | Fail:
    return Fail(*reasons) if reasons else True
