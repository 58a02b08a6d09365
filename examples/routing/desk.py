"""Stands in for the customers and the reviewers. Its emails are synthetic and model-labelled.

python3 desk.py emails WEEK        prints a week's emails
python3 desk.py answer WEEK FILE   fills in the `answer` column of an export
"""

import csv
import json
import random
import sys
from pathlib import Path

with Path(__file__).with_name("labelled.csv").open(newline="") as file:
    TEAMS = {row["email"]: row["team"] for row in csv.DictReader(file)}


def emails(week):
    chance = random.Random(week)
    for number in range(300):
        email = f"{chance.choice(list(TEAMS))} (ticket {week}-{number})"
        print(json.dumps({"id": f"{week}-{number}", "email": email}))


def right_team(week, email):
    """In week 3 the technical team takes over the accounts, and nobody tells the router."""
    team = TEAMS[email.partition(" (ticket")[0]]
    return "technical" if team == "account" and int(week) >= 3 else team


def answer(week, path):
    with open(path, newline="") as file:
        rows = [{**row, "answer": right_team(week, row["email"])} for row in csv.DictReader(file)]
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, ["record", "question", "answer"], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


{"emails": emails, "answer": answer}[sys.argv[1]](*sys.argv[2:])
