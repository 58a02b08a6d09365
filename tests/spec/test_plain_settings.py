"""Settings that are taken without pydantic are those that pydantic would have given."""

import copy
import random

import pytest
from pydantic import ValidationError

from solvi_cli.spec.settings import SpecSettings

SPEC = {
    "inputs": {"amount": "decimal", "note": None, "limit": {"default": 5, "mask": "a.b"}},
    "facts": {"total": "rules.total", "rate": {"call": "a.b", "with": {"x": 1}, "timeout": 2}},
    "checks": {"small": {"expr": "total < 5", "hard": True, "then": {"pay": "no"}}},
    "questions": {"pay": {"rule": "a.b", "requires": "small"}, "how": {"expr": 1, "options": [1]}},
}
KEYS = ["call", "expr", "reads", "with", "with_", "timeout", "hard", "options", "rule", "name", 3]
VALUES = [None, True, 0, 5, 1.5, 1e9, float("inf"), "yes", "5", "a.b", [], ["a"], [1], [None], {}]
VALUES += [{"a": "b"}, {1: "b"}, {"call": "a.b"}, {"expr": 3, "timeout": 0.5}]


def mappings_in(tree):
    if isinstance(tree, dict):
        yield tree
        for item in tree.values():
            yield from mappings_in(item)


def test_a_changed_spec_is_read_as_pydantic_reads_it():
    chance, accepted = random.Random(0), 0
    for _ in range(2000):
        document = copy.deepcopy(SPEC)
        mapping = chance.choice(list(mappings_in(document)))
        name = chance.choice([*mapping, *mapping, chance.choice(KEYS)])
        mapping[name] = chance.choice(VALUES)
        if chance.random() < 0.1:
            del mapping[name]
        try:
            model = SpecSettings.model().model_validate(document)
        except ValidationError:
            with pytest.raises(ValidationError):
                SpecSettings.model_validate(document)
        else:
            assert repr(SpecSettings.model_validate(document).as_dict()) == repr(dict(model))
            accepted += 1
    assert 300 < accepted < 1700
