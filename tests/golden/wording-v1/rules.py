def reply(body):
    return body["messages"][0]["content"]


def probabilities(draft):
    bugs = 1 / 3 if "500" in draft else 0.5
    return {"billing": (1 - bugs) / 2, "bugs": bugs, "sales": (1 - bugs) / 2}
