"""A time for one meeting, read from NATURAL PLAN's wording.

A candidate is `{"day": "Monday", "start": "14:30", "end": "15:30"}`. Preferences are binding.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from solvi_cli import Fail

Slot = dict[str, str]

DAY = r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
TIME = r"\d\d?:[0-5]\d"
SPAN = rf"{TIME} to {TIME}"
DAY_OF_SPANS = rf"{DAY} during {SPAN}(?:, {SPAN})*"
LENGTHS = {"half an hour": 30, "one hour": 60}
TASK = (
    r"(?:TASK: )?You need to schedule a meeting for (?P<people>.+) for "
    rf"(?P<length>{'|'.join(LENGTHS)}|[1-9]\d* minutes) between the work hours of "
    rf"(?P<opens>{TIME}) to (?P<closes>{TIME}) on (?:either )?(?P<days>{DAY}(?:(?:,| or) {DAY})*)"
)
BUSY = (
    r"(?P<person>.+?) (?:is busy|has meetings|has blocked their calendar) on "
    rf"(?P<spans>{DAY_OF_SPANS}(?:, {DAY_OF_SPANS})*)"
)
# The data set leaves out the space in "Brianhas no meetings".
FREE = (
    r"(?P<person>.+?)(?: is free the entire|'s calendar is wide open the entire"
    r"| ?has no meetings the whole) (?:day|week)"
)
# A bare "Tuesday." goes on with the wish before it.
WISH = (
    r"(?:(?P<person>.+?) (?:would like to avoid more meetings|would rather not meet"
    r"|do(?:es)? not want to meet|can ?not meet) on )?"
    rf"(?P<day>{DAY})(?: (?P<side>before|after) (?P<time>{TIME}))?"
)
EARLIEST = (
    r"(?:The group would like to meet|You would like to schedule the meeting) "
    r"at their earlie?st availability"
)
FRAMING = (
    r"You are an expert at scheduling meetings"
    r"|You are given a few constraints on the existing schedule of each participant, the meeting "
    r"duration, and possibly some preferences on the meeting time"
    r"|Note there exists a solution that works with existing schedule of every participant"
    r"|Here are a few example tasks and solutions"
    r"|Here are the existing schedules for everyone during the days?"
    r"|Find a time that works for everyone's schedule and constraints|TASK|SOLUTION"
)
MIDNIGHT = 24 * 60


class Block(NamedTuple):
    """Minutes of a day in which someone cannot or will not meet."""

    day: str
    start: int
    end: int
    why: str


class Meeting(NamedTuple):
    days: tuple[str, ...]
    opens: int
    closes: int
    length: int
    busy: tuple[Block, ...]
    wishes: tuple[Block, ...]
    earliest: bool


def meeting(problem: str) -> Meeting:
    """Read the problem. A sentence that is not understood is refused, as it may be a constraint."""
    sentences = re.split(r"[.;:](?: |$)", " ".join(problem.replace("’", "'").split()))
    first, *rest = [s for s in sentences if s and not re.fullmatch(FRAMING, s)] or [""]
    if not (task := re.fullmatch(TASK, first)):
        raise ValueError(f"expected 'You need to schedule a meeting for ...', not {first!r}")
    busy: list[Block] = []
    wishes: list[Block] = []
    scheduled = set()
    earliest, wisher = False, None
    for sentence in rest:
        if found := re.fullmatch(BUSY, sentence):
            busy.extend(_busy(found["person"], found["spans"]))
            scheduled.add(found["person"])
        elif found := re.fullmatch(FREE, sentence):
            scheduled.add(found["person"])
        elif (found := re.fullmatch(WISH, sentence)) and (wisher := found["person"] or wisher):
            wishes.append(_wish(wisher, found["day"], found["side"], found["time"]))
        elif re.fullmatch(EARLIEST, sentence):
            earliest = True
        else:
            raise ValueError(f"this sentence is not understood: {sentence!r}")
    if unmatched := sorted(scheduled ^ set(re.split(r",? and |, ", task["people"]))):
        raise ValueError(f"the participants and the schedules differ in {', '.join(unmatched)}")
    return Meeting(
        days=tuple(re.findall(DAY, task["days"])),
        opens=_minutes(task["opens"]),
        closes=_minutes(task["closes"]),
        length=LENGTHS.get(task["length"]) or int(task["length"].split()[0]),
        busy=tuple(busy),
        wishes=tuple(wishes),
        earliest=earliest,
    )


def slots(meeting: Meeting) -> Iterator[Slot]:
    """In order of time. The first free slot starts when work does or when some block ends."""
    for day in meeting.days:
        ends = {block.end for block in meeting.busy + meeting.wishes if block.day == day}
        for start in sorted({meeting.opens, *ends}):
            if meeting.opens <= start <= meeting.closes - meeting.length:
                yield {"day": day, "start": _clock(start), "end": _clock(start + meeting.length)}


def in_work_hours(meeting: Meeting, slot: Slot) -> bool | Fail:
    day, start, end = _span(slot)
    if day not in meeting.days:
        return Fail(f"the meeting must be on {' or '.join(meeting.days)}, not {day}")
    if start < meeting.opens or end > meeting.closes:
        return Fail(f"work hours are {_clock(meeting.opens)} - {_clock(meeting.closes)}")
    return True


def right_length(meeting: Meeting, slot: Slot) -> bool | Fail:
    _, start, end = _span(slot)
    return end - start == meeting.length or Fail(
        f"the meeting must last {meeting.length} minutes, not {end - start}"
    )


def nobody_busy(meeting: Meeting, slot: Slot) -> bool | Fail:
    return _clear_of(meeting.busy, slot)


def wishes_kept(meeting: Meeting, slot: Slot) -> bool | Fail:
    return _clear_of(meeting.wishes, slot)


def early_enough(meeting: Meeting, slot: Slot) -> bool | Fail:
    """Where the earliest time is asked for, no earlier one is free."""
    day, start, _ = _span(slot)
    if not meeting.earliest or day not in meeting.days:
        return True
    for other in slots(meeting):
        other_day, other_start, _ = _span(other)
        if (meeting.days.index(other_day), other_start) >= (meeting.days.index(day), start):
            break
        if _clear_of(meeting.busy + meeting.wishes, other):
            return Fail(f"the earliest time is wanted, and {other_day} {other['start']} is free")
    return True


def _clear_of(blocks: tuple[Block, ...], slot: Slot) -> bool | Fail:
    day, start, end = _span(slot)
    clashes = [b.why for b in blocks if b.day == day and b.start < end and start < b.end]
    return Fail(*clashes) if clashes else True


def _busy(person: str, spans: str) -> Iterator[Block]:
    for listed in re.findall(DAY_OF_SPANS, spans):
        day = listed.split()[0]
        for start, end in re.findall(rf"({TIME}) to ({TIME})", listed):
            if _minutes(end) <= _minutes(start):
                raise ValueError(
                    f"{person}'s {start} to {end} on {day} does not end after it starts"
                )
            why = f"{person} is busy on {day} {start} - {end}"
            yield Block(day, _minutes(start), _minutes(end), why)


def _wish(person: str, day: str, side: str | None, time: str) -> Block:
    why = f"{person} does not want to meet on {day}"
    if side is None:
        return Block(day, 0, MIDNIGHT, why)
    start, end = (0, _minutes(time)) if side == "before" else (_minutes(time), MIDNIGHT)
    return Block(day, start, end, f"{why} {side} {time}")


def _span(slot: Slot) -> tuple[str, int, int]:
    if not slot.keys() >= {"day", "start", "end"}:
        raise ValueError("a slot needs a day, a start and an end")
    return slot["day"], _minutes(slot["start"]), _minutes(slot["end"])


def _minutes(time: str) -> int:
    if not re.fullmatch(TIME, time):
        raise ValueError(f"{time!r} is not a time such as 14:30")
    hours, minutes = time.split(":")
    return int(hours) * 60 + int(minutes)


def _clock(minutes: int) -> str:
    return f"{minutes // 60}:{minutes % 60:02}"
