"""The five steps of the search benchmark, the same functions for every contender.

A candidate is a number of boxes to ship. Two facts, two checks and a rule judge it.
"""


def weight(boxes: int) -> int:
    return boxes * 7 % 1009


def cost(boxes: int, weight: int, rate: int) -> int:
    return boxes % 977 + weight * rate


def light_enough(weight: int) -> bool:
    return weight <= 900


def affordable(cost: int, limit: int) -> bool:
    return cost <= limit


def ship(cost: int) -> bool:
    return cost > 0


def amounts(count: int) -> range:
    return range(count)
