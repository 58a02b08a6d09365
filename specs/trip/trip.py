"""A trip by direct flights, read from NATURAL PLAN's wording. A candidate is an order of cities.

The day of a flight counts for both of its cities.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from solvi_cli import Fail, Tree

CITY = r"(?P<city>[^\d,]+?)"
WINDOW = r"day (?P<first>\d+) (?:and|to) day (?P<last>\d+)"
SIZE = r"You plan to visit (?P<cities>\d+) (?:\w+ )?cities for (?P<days>\d+) days in total"
STAYS = [
    rf"You want to spend (?P<days>\d+) days? in {CITY}",
    rf"You (?:would like to visit|plan to stay in) {CITY} for (?P<days>\d+) days?",
]
EVENTS = [
    r"You (?:plan to visit relatives|want to meet a friend|have to attend a workshop"
    rf"|are going to attend a wedding) in {CITY} between {WINDOW}",
    rf"You would like to meet your friends at {CITY} between {WINDOW} to tour together",
    rf"During {WINDOW}, you have to attend a conference in {CITY}",
    rf"From {WINDOW}, there is an? annual show you want to attend in {CITY}",
]
FLIGHTS = r"Here are the cities that have direct flights: (?P<flights>.+)"
FRAMING = [
    r"You only take direct flights to commute between cities",
    r"Find a trip plan of visiting the cities for \d+ days by taking direct flights to commute "
    r"between them",
]


class Event(NamedTuple):
    """Days, all of which must be spent in a city."""

    city: str
    first: int
    last: int


class Trip(NamedTuple):
    stays: dict[str, int]
    events: tuple[Event, ...]
    flights: frozenset[tuple[str, str]]


def trip(problem: str) -> Trip:
    """Read the problem. A sentence that is not understood is refused, as it may be a constraint."""
    stays: dict[str, int] = {}
    events: list[Event] = []
    flights: set[tuple[str, str]] = set()
    size = None
    for sentence in re.split(r"(?<!\bSt)\. ", " ".join(problem.split()).removesuffix(".")):
        if found := _match(STAYS, sentence):
            city, days = found["city"], int(found["days"])
            if stays.setdefault(city, days) != days or days < 1:
                raise ValueError(f"the stay in {city} must have one length, of a day or more")
        elif found := _match(EVENTS, sentence):
            events.append(Event(found["city"], int(found["first"]), int(found["last"])))
        elif found := _match([FLIGHTS], sentence):
            flights.update(_flights(found["flights"]))
        elif found := _match([SIZE], sentence):
            size = int(found["cities"]), int(found["days"])
        elif not _match(FRAMING, sentence):
            raise ValueError(f"this sentence is not understood: {sentence!r}")
    if size is None:
        raise ValueError("the problem does not say how many cities and days the trip has")
    days = sum(stays.values()) - len(stays) + 1
    if (len(stays), days) != size:
        raise ValueError(
            f"the stays make {len(stays)} cities and {days} days, not {size[0]} and {size[1]}"
        )
    if strange := sorted({event.city for event in events} - stays.keys()):
        raise ValueError(f"no length of stay is given for {', '.join(strange)}")
    return Trip(stays, tuple(events), frozenset(flights))


def orders(trip: Trip) -> Tree:
    """Every order of the cities, one more city at each step."""
    return Tree(
        [],
        lambda order: ([*order, city] for city in trip.stays if city not in order),
        complete=lambda order: len(order) == len(trip.stays),
    )


def direct_flights(trip: Trip, order: list[str]) -> bool | Fail:
    return _unless(
        [
            f"no direct flight from {a} to {b}"
            for a, b in pairwise(order)
            if (a, b) not in trip.flights
        ]
    )


def events_attended(trip: Trip, order: list[str]) -> bool | Fail:
    """Also false on a partial order that has left it too late to reach an event."""
    visits = {city: (first, last) for city, first, last in _visits(trip, order)}
    today = max((last for _, last in visits.values()), default=1)
    missed = []
    for city, first, last in trip.events:
        if city in visits:
            arrive, leave = visits[city]
            if arrive > first or leave < last:
                missed.append(f"you must be in {city} on days {first}-{last}, not {arrive}-{leave}")
        elif today > first:
            missed.append(f"you must be in {city} on days {first}-{last}, and are not")
    return _unless(missed)


def every_city_once(trip: Trip, order: list[str]) -> bool | Fail:
    visits = Counter(order)
    return _unless(
        [
            f"{city} is visited {visits[city]} times, not once"
            for city in trip.stays
            if visits[city] != 1
        ]
        + [f"{city} is not one of the trip's cities" for city in visits if city not in trip.stays]
    )


def days_as_stated(
    trip: Trip, order: list[str], days: list[list[int]] | None = None
) -> bool | Fail:
    """A plan from elsewhere may state each city's first and last day, which its order fixes."""
    if days is None:
        return True
    if len(days) != len(order):
        return Fail(f"days are stated for {len(days)} cities, and {len(order)} are visited")
    return _unless(
        [
            f"{city} takes days {first}-{last}, not {stated[0]}-{stated[-1]}"
            for (city, first, last), stated in zip(_visits(trip, order), days, strict=True)
            if list(stated) != [first, last]
        ]
    )


def itinerary(trip: Trip, order: list[str]) -> list[dict[str, str | int]]:
    return [
        {"city": city, "first_day": first, "last_day": last}
        for city, first, last in _visits(trip, order)
    ]


def _visits(trip: Trip, order: list[str]) -> Iterator[tuple[str, int, int]]:
    day = 1
    for city in order:
        last = day + trip.stays.get(city, 1) - 1
        yield city, day, last
        day = last


def _flights(listed: str) -> Iterator[tuple[str, str]]:
    for flight in listed.split(", "):
        if one_way := re.fullmatch(r"from (.+) to (.+)", flight):
            yield one_way[1], one_way[2]
        elif both_ways := re.fullmatch(r"(.+) and (.+)", flight):
            yield both_ways[1], both_ways[2]
            yield both_ways[2], both_ways[1]
        else:
            raise ValueError(f"this flight is not understood: {flight!r}")


def _match(patterns: list[str], sentence: str) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(pattern, sentence) for pattern in patterns)), None)


def _unless(reasons: list[str]) -> bool | Fail:
    return Fail(*reasons) if reasons else True
