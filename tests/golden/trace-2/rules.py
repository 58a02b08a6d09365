"""The code behind a stored trace. Neither it nor the trace may change."""


def reply(body):
    return "fine"
