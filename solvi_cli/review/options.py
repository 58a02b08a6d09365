"""A question's options as a reviewer is offered them, and finding one by a part of its name."""

import re
from typing import Any

from solvi_cli.review.item import ReviewItem
from solvi_cli.review.queue import is_blind, ranked_options

Offered = list[tuple[Any, float | None]]  # each with its probability


def offered_options(item: ReviewItem) -> Offered:
    """The likeliest first, unless that would give a hidden answer away."""
    if is_blind(item):
        return [(option, None) for option in item.question.options]
    return ranked_options(item)


def numbered_options(item: ReviewItem) -> dict[str, Any]:
    """None are numbered if a number could be taken for an option itself."""
    options = [option for option, _ in offered_options(item)]
    if any(str(option).isdecimal() for option in options):
        return {}
    return {str(number): option for number, option in enumerate(options, 1)}


def squeezed(text: Any) -> str:
    """So that `Card arrival`, `card_arrival` and `cardArrival` are the same."""
    return re.sub(r"[\s_]|(?<=\w)-", "", str(text).lower())


def matching(typed: str, options: Offered) -> Offered:
    words = [squeezed(word) for word in re.split(r"[\s_]+", typed)]
    return [pair for pair in options if all(word in squeezed(pair[0]) for word in words)]
