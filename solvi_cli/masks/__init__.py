"""Masks for personal data. An input names one as `mask: solvi_cli.masks.NAME`.

Each takes text, a number, or lists and mappings of them, and puts a label such as `[card]` in the
place of what it finds. All else stays as it is.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from solvi_cli.masks import finders
from solvi_cli.masks.hiding import hide

__all__ = ["cards", "drop", "emails", "ibans", "personal", "phones"]

# Whose phone numbers are also known without a country code.
REGIONS = ("US", "GB", "DE", "FR")


def cards(value: Any) -> Any:
    """Payment card numbers become `[card]`."""
    return hide(value, {"[card]": finders.cards})


def emails(value: Any) -> Any:
    """Email addresses become `[email]`."""
    return hide(value, {"[email]": finders.emails})


def ibans(value: Any) -> Any:
    """International bank account numbers become `[iban]`."""
    return hide(value, {"[iban]": finders.ibans})


def phones(value: Any, *, regions: Sequence[str] = REGIONS) -> Any:
    """Phone numbers become `[phone]`: any with a country code, and those of `regions` without."""
    return hide(value, {"[phone]": partial(finders.phones, regions=regions)})


def personal(value: Any, *, regions: Sequence[str] = REGIONS) -> Any:
    """Cards, email addresses, IBANs and phone numbers."""
    return hide(
        value,
        {
            "[email]": finders.emails,
            "[iban]": finders.ibans,
            "[card]": finders.cards,
            "[phone]": partial(finders.phones, regions=regions),
        },
    )


def drop(value: Any) -> None:
    """The whole value goes, as if the row had left it out."""


# These change only what they find, so they may also be given other values, and masked ones.
for _mask in (cards, emails, ibans, phones, personal):
    vars(_mask)["finds"] = True
