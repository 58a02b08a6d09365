"""The `solvi` library's re-ask loop, vote and search, without a store: seconds for each call."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

from solvi import Answer, Catalog, Question, System
from solvi.core.slow.agree import agree, consensus
from solvi.core.slow.refine import refine
from solvi.core.slow.search import search

rules = SimpleNamespace(**runpy.run_path(str(Path(__file__).parent.parent / "workloads/loops.py")))


def system_of(catalog, fact, checks, rule):
    catalog.fn(fact)
    for check in checks:
        catalog.check(hard=True, then={"ok": "no"})(check)
    catalog.rule("ok")(rule)
    required = [check.__name__ for check in checks]
    return System(catalog, [Question("ok", "Fine?", Answer.yes_no(), requires=required)])


voting = Catalog()
agree(voting, "text", "candidates", key=rules.folded)
writer = system_of(voting, rules.candidates, [rules.most_agree], rules.usable)
planner = system_of(Catalog(), rules.load, [rules.light, rules.distinct], rules.drivable)


def refined():
    return refine(writer, rules.DRAFTS, "ok", rounds=3)


def searched():
    settings = {"into": "plan", "objective": "load", "budget": rules.PLANS + 1}
    return search(planner, rules.WEIGHTS, "ok", rules.plans(), **settings)


figures = {
    "refine": rules.seconds_for(refined, 500),
    "consensus": rules.seconds_for(lambda: consensus(rules.BALLOTS, key=rules.folded), 20),
    "search": rules.seconds_for(searched, 1),
    "outcomes": [len(refined().rounds), searched().best],
}
print(json.dumps(figures))
