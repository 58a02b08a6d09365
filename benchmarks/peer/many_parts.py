"""The functions of many.py as a catalog of the `solvi` library, for its command and its API."""

import inspect
import sys
from importlib import import_module

from solvi import Answer, Catalog, Question, System


def system_of(facts, rule, catalog=None, **settings):
    catalog = Catalog() if catalog is None else catalog
    for fact in facts:
        catalog.fn(fact)
    catalog.rule("ok")(rule)
    return System(catalog, [Question("ok", "Fine?", Answer.yes_no())], **settings)


def system(**settings):
    sys.path.append(".")
    *facts, rule = filter(inspect.isfunction, vars(import_module("many")).values())
    return system_of(facts, rule, **settings)
