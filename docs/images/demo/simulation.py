"""Seeded questions, and a stand-in for a model that finds some of them hard."""

import random
from collections.abc import Iterator
from typing import Any


def questions(count: int) -> Iterator[dict[str, str]]:
    chance = random.Random(1)
    for number in range(1, count + 1):
        verb = chance.choices(["Sum the", "Count the", "Delete the"], [12, 12, 1])[0]
        status = chance.choice(["paid", "open", "refunded"])
        question = f"{verb} {status} orders above {chance.randrange(200) / 10:.2f}"
        yield {"id": f"q{number}", "question": question}


def reply(body: dict[str, Any]) -> dict[str, Any]:
    prompt = body["messages"][-1]["content"]
    question = prompt.splitlines()[0].partition(": ")[2]
    verb, _, status, *_, least = question.split()
    chance = random.Random(f"{prompt} {body.get('seed')}")
    what = "SUM(amount)" if verb == "Sum" else "COUNT(*)"
    if chance.random() < random.Random(question).random() ** 3:
        what = chance.choice(["SUM(price)", "AVG(amount)", "SUM(id)", "MAX(amount)", "MIN(city)"])
    query = f"SELECT {what} FROM orders WHERE status = '{status}' AND amount > {least}"
    usage = {"prompt_tokens": int(random.Random(question).lognormvariate(5.5, 0.6))}
    return {
        "choices": [{"message": {"content": query}, "finish_reason": "stop"}],
        "usage": usage | {"completion_tokens": len(query) // 3},
    }
