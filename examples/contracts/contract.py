"""Which clauses of a contract a model reads, and how its findings become one record."""

import re

from solvi_cli import Fail

# Each term: the words that show a clause to be about it, and what the model is asked for.
TERMS = {
    "payment_days": (r"\binvoice", "within how many days the Customer pays each invoice"),
    "notice_days": (r"\bnotice\b", "the number of days of notice to end the agreement"),
    "liability_cap": (r"\bliab", "the amount at which liability is capped"),
}


def clauses(file):
    """Only these are sent, so 200 pages cost no more than three."""
    return [
        {"term": term, "text": text.strip()}
        for text in re.split(r"(?=Clause \d+\. )", file)
        for term, (words, _) in TERMS.items()
        if re.search(words, text, re.IGNORECASE)
    ]


def texts(clauses):
    return [clause["text"] for clause in clauses]


def wanted(clauses):
    return [TERMS[clause["term"]][1] for clause in clauses]


def terms(clauses, findings):
    found = {clause["term"]: finding for clause, finding in zip(clauses, findings, strict=True)}
    return {term: found.get(term) for term in TERMS}


def complete(terms):
    absent = [f"no clause gives {term}" for term, finding in terms.items() if finding is None]
    return Fail(*absent) if absent else True


def consistent(clauses, findings, terms):
    conflicts = [
        f"{clause['term']} is {_stated(finding)} but {_stated(terms[clause['term']])}"
        for clause, finding in zip(clauses, findings, strict=True)
        if finding["number"] != terms[clause["term"]]["number"]
    ]
    return Fail(*conflicts) if conflicts else True


def quoted_number(candidate):
    """A reading votes only for a number that its own quote states."""
    if str(candidate["number"]) not in re.findall(r"\d+", candidate["quote"].replace(",", "")):
        raise ValueError("the quote does not state the number")
    return candidate["number"]


def _stated(finding):
    return f"{finding['number']} on page {finding['quote'].page_at(0)}"
