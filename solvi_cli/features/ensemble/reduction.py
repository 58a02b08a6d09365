"""An ensemble's draws reduced to one result. Pure, and the same in any order of draws."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from hashlib import sha256
from numbers import Real
from typing import Any, NamedTuple

from solvi_cli.errors import Outage, Undecided, describe
from solvi_cli.features.ensemble.settings import EnsembleSettings
from solvi_cli.features.vote.tally import Ballot, OfCandidate, cast, group
from solvi_cli.stats.location import locate
from solvi_cli.stats.shares import wave_dependence, wilson_interval
from solvi_cli.stats.splits import Grid, SplitTest
from solvi_cli.values.sameness import as_mapping, stable_text

_HASH_SCHEME = b"solvi-draws/1"


class UsableDraw(NamedTuple):
    """A usable draw. One from a list fact has no wave, and its value stands for its text."""

    text: str
    value: Any
    ballot: Ballot
    components: Mapping[str, float]
    wave: int | None


def read_draw(
    value: Any,
    decide: OfCandidate,
    components: OfCandidate | None,
    text: str | None = None,
    wave: int | None = None,
) -> UsableDraw:
    """Raises Undecided for a draw that is unusable."""
    ballot = cast(value, decide)
    if ballot.why is not None:
        raise Undecided(ballot.why)
    try:
        numbers = _numbers(components(value)) if components else {}
    except Outage:
        raise
    except (Exception, SystemExit) as error:
        raise Undecided(f"`components` failed: {describe(error)}") from None
    if text is None:
        text = value if isinstance(value, str) else stable_text(value)
    return UsableDraw(text, value, ballot, numbers, wave)


def _numbers(components: Any) -> dict[str, float]:
    if (fields := as_mapping(components)) is None:
        raise Undecided(f"it gave a {type(components).__name__}, not a mapping of names to numbers")
    numbers = {}
    for name, value in fields.items():
        if value is None:
            continue
        if not isinstance(value, float | int | Decimal | Real) or not math.isfinite(value):
            raise Undecided(f"'{name}' is not a finite number")
        numbers[str(name)] = float(value) + 0.0  # -0.0 would sort by its order of arrival
    return numbers


def split_test(settings: EnsembleSettings) -> SplitTest:
    return SplitTest(*(getattr(settings, name) for name in SplitTest._fields))


def draw_set_hash(texts: Iterable[str]) -> str:
    digest = sha256(_HASH_SCHEME)
    for text in sorted(texts):
        encoded = text.encode(errors="surrogatepass")
        digest.update(b"\n%d:%b" % (len(encoded), encoded))
    return digest.hexdigest()


def modal(draws: Sequence[UsableDraw]) -> tuple[UsableDraw, int]:
    """The first draw, by text, of the commonest decision, and how many draws made it.

    A tie goes to the decision that sorts first as text, never to the one that arrived first.
    """
    groups = group([draw.ballot for draw in draws])
    leaders = [
        min((draws[index] for index in members), key=_canonical)
        for members in groups
        if len(members) == len(groups[0])
    ]
    return min(leaders, key=lambda leader: stable_text(leader.ballot.key)), len(groups[0])


def _canonical(draw: UsableDraw) -> tuple[str, str]:
    return draw.text, type(draw.value).__name__


def reduce_draws(draws: Sequence[UsableDraw], settings: EnsembleSettings) -> dict[str, Any]:
    """The fields of the result that follow from the usable draws alone."""
    chosen, support = modal(draws)
    interval = wilson_interval(support, len(draws), settings.confidence, settings.tail)
    target = settings.agreement_target
    waves = [draw.wave for draw in draws if draw.wave is not None]
    decisions = [draw.ballot.group for draw in draws]
    retained = sorted(draws, key=_canonical) if settings.retain_draws else []
    return {
        "consensus": chosen.value,
        "decision": chosen.ballot.key,
        "support": support,
        "agreement": support / len(draws),
        "agreement_ci": list(interval),
        "confidence": settings.confidence,
        "tail": settings.tail,
        "certified": None if target is None else interval[0] >= target,
        **_reduce_components(draws, settings),
        "draw_dependence": wave_dependence(decisions, waves),
        "n_parsed": len(draws),
        "draws_sha256": draw_set_hash(draw.text for draw in draws),
        "draws": [draw.value for draw in retained],
    }


def _reduce_components(draws: Sequence[UsableDraw], settings: EnsembleSettings) -> dict[str, Any]:
    columns: dict[str, list[float]] = defaultdict(list)
    for draw in draws:
        for name, value in draw.components.items():
            columns[name].append(value)
    test = split_test(settings)
    grid = Grid(settings.grid) if settings.grid else None
    location, snapped, adherence, verdicts, split = {}, {}, {}, {}, []
    for name in sorted(columns):
        values, verdict = sorted(columns[name]), None
        if grid:
            bins, adherence[name] = grid.histogram(values)
            verdict = _verdict(bins, grid, test)
        verdicts[name] = verdict
        centre = locate(values, settings.location_mode, settings.trim)
        if (verdict and verdict["separated"]) or test.falls_in_gap(centre, values, settings.grid):
            split.append(name)
            continue
        location[name] = centre
        if grid:
            snapped[name] = grid.value(grid.snap(centre)[0])
    if split and settings.multimodal_action == "raise":
        raise Undecided(f"the draws split into separate clusters on: {', '.join(split)}")
    return {
        "location": location,
        "location_snapped": snapped if grid else None,
        "grid_adherence": adherence if grid else None,
        "multimodal": split,
        "component_verdicts": verdicts,
        "component_counts": {name: len(columns[name]) for name in verdicts},
    }


def _verdict(bins: Counter[int], grid: Grid, test: SplitTest) -> dict[str, Any] | None:
    if (n := bins.total()) < test.min_cluster_draws:
        return None
    cut = test.best_cut(bins)
    return {
        "separated": bool(cut and cut.separated),
        "gap": cut and [grid.value(cut.low), grid.value(cut.high)],
        "lower_mass": cut.below / n if cut else 0.0,
        "upper_mass": cut.above / n if cut else 0.0,
        "trough_mass": (n - cut.below - cut.above) / n if cut else 0.0,
        "occupied_points": len(bins),
        "fewest_draws": test.fewest_draws(len(bins)),
    }
