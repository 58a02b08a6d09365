"""A keyword classifier. It stands in for any function from a text to probabilities."""

import math
import re

KEYWORDS = {
    "billing": {"charge", "charged", "invoice", "payment", "price", "receipt", "refund"},
    "technical": {"app", "bug", "crash", "crashes", "error", "freezes", "slow"},
    "shipping": {"address", "courier", "delivery", "order", "parcel", "tracking"},
    "account": {"account", "login", "password", "profile", "username"},
}


def probabilities(email: str) -> dict[str, float]:
    words = set(re.findall(r"\w+", email.lower()))
    odds = {team: math.exp(2 * len(words & keywords)) for team, keywords in KEYWORDS.items()}
    return {team: value / sum(odds.values()) for team, value in odds.items()}


def no_legal_threat(email: str) -> bool:
    """The email mentions legal action, so a person must read it."""
    return not re.search(r"\b(lawyer|lawsuit|legal action)\b", email, re.IGNORECASE)
