"""Rows and rules of awkward shapes, given alike to solvi-cli and to the peer."""

import random


def peak(readings):
    return max(readings)


def mean(readings):
    return sum(readings) / len(readings)


def steady(peak, mean):
    return peak < 3 * mean


def mentions(text):
    return text.count("refund")


def relevant(mentions):
    return mentions > 0


def total(lines):
    return sum(line["count"] * line["price"] for line in lines)


def billable(total, lines):
    return total > 0 and len(lines) > 1


def rounded(candidate):
    return round(candidate)


def agreed(number_agreement):
    return number_agreement > 0.3


def rows(shape):
    chance = random.Random(1)
    if shape == "wide":
        return [{"readings": [chance.random() for _ in range(5000)]} for _ in range(100)]
    if shape == "long":
        words = ["refund", "order", "café", "late", "the", '"parcel"\n']
        return [{"text": " ".join(chance.choices(words, k=160_000))} for _ in range(20)]
    if shape == "nested":
        return [{"lines": [invoice_line(chance) for _ in range(20)]} for _ in range(1000)]
    if shape == "votes":
        return [{"samples": [chance.gauss(5, 1) for _ in range(1000)]} for _ in range(50)]
    return [{"p0": n} for n in range(20)]


def invoice_line(chance):
    code = f"A-{chance.randrange(1000)}"
    return {"code": code, "count": chance.randint(1, 9), "price": round(chance.uniform(1, 99), 2)}


def many_parts(count):
    """The source of `count` functions, p1 and up, of which the last needs all the others."""
    lines = [f"def p{n}(p{n - 1}):\n    return p{n - 1} + 1\n" for n in range(1, 100)]
    for n in range(100, count):
        reads = [f"p{n - 1}" if n % 100 else "p0", *([f"p{n - 100}"] if n % 100 == 99 else [])]
        lines.append(f"def p{n}({', '.join(reads)}):\n    return {' + '.join(reads)} + 1\n")
    return "".join(lines) + f"def positive(p{count - 1}):\n    return p{count - 1} > 0\n"
