"""A leave request in five steps. The peer is given these very functions."""


def days(start, end):
    return (end - start).days + 1


def remaining(balance, days):
    return balance - days


def covered(remaining):
    return remaining >= 0


def in_time(start, today, days):
    return days < 5 or (start - today).days >= 14


def approve(in_time):
    return "approve" if in_time else "ask_manager"
