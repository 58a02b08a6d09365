"""A re-ask and a search of nested candidates, given alike to solvi-cli and to the peer."""

import itertools
import time

DRAFTS = {"drafts": [["a", "b", "c"], ["a", "A", "c"]]}
WEIGHTS = {"weights": list(range(3, 15))}
PLANS = 12**4
BALLOTS = list("abcABCa" * 143)[:1000]


def candidates(drafts, feedback):
    return drafts[min(len(feedback), 1)]


def folded(candidate):
    return candidate.lower()


def most_agree(text_agreement):
    return text_agreement >= 0.6


def usable(text):
    return True


def plans():
    return ({"van": "north", "stops": list(s)} for s in itertools.product(range(12), repeat=4))


def load(plan, weights):
    return sum(weights[stop] for stop in plan["stops"])


def light(load):
    return load < 40


def distinct(plan):
    return len(set(plan["stops"])) == len(plan["stops"])


def drivable(load):
    return True


def seconds_for(work, times):
    """Each call's share of the best of three rounds."""
    rounds = []
    for _ in range(3):
        started = time.perf_counter()
        for _ in range(times):
            work()
        rounds.append((time.perf_counter() - started) / times)
    return min(rounds)
