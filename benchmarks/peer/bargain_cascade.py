"""BARGAIN_A on one yes/no task: for each seed, the dear calls avoided and the rows that match."""

import csv
import json
import sys

import numpy as np
from BARGAIN import BARGAIN_A, Oracle, Proxy

with open(sys.argv[1]) as file:
    ROWS = {row["id"]: row for row in csv.DictReader(file)}


class Cheap(Proxy):
    def proxy_func(self, input):
        yes = float(ROWS[input]["cheap_p_yes"])
        return ("yes", yes) if yes > 0.5 else ("no", 1 - yes)


class Dear(Oracle):
    def oracle_func(self, input, proxy_output):
        answer = ROWS[input]["dear_answer"]
        return answer == proxy_output, answer


def run(seed):
    np.random.seed(seed)
    dear = Dear(verbose=False)
    cascade = BARGAIN_A(Cheap(verbose=False), dear, target=0.9, delta=0.1, verbose=False, seed=seed)
    answers = cascade.process(list(ROWS))
    matches = sum(a == row["dear_answer"] for a, row in zip(answers, ROWS.values(), strict=True))
    return 1 - dear.get_number_preds() / len(ROWS), matches / len(ROWS)


print(json.dumps([run(seed) for seed in range(int(sys.argv[2]))]))
