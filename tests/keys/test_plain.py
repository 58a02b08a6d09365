import json
import random

import pytest

from solvi_cli import keys
from solvi_cli.features.vote.tally import consensus


def groups(candidates, key, **options):
    return consensus(candidates, key, facts=options)["groups"]


def test_text_evens_out_spacing_and_keeps_case():
    texts = ["café  au\nlait", " cafe\u0301 au lait ", "Café au lait", "", " \n"]
    assert groups(texts, keys.text) == [[0, 1], [2]]


def test_label_folds_case_quotes_and_emphasis():
    labels = ["Spam", "SPAM.", '"spam"', "**Spam**", "not spam", "C", "C++", "C#", "A", "A*", "."]
    assert groups(labels, keys.label) == [[0, 1, 2, 3], [4], [5], [6], [7], [8], [9]]


@pytest.mark.parametrize(
    "synonyms", [{"Junk": "spam", "ad": "Spam"}, {"Spam": ["junk", "AD"], "ham": []}]
)
def test_label_takes_synonyms_either_way_round(synonyms):
    assert groups(["junk", "Ad", "spam", "ham"], keys.label, synonyms=synonyms) == [[0, 1, 2], [3]]


def test_json_value_ignores_spelling_but_not_types_or_list_order():
    values = [
        '{"a": 1, "b": [1, 2.5]}',
        '```json\n{"b": [1.0, 25e-1], "a": 1}\n```',
        {"b": (1, 2.5), "a": 1.0},
        '{"a": true, "b": [1, 2.5]}',
        '{"a": "1", "b": [1, 2.5]}',
        '{"a": 1, "b": [2.5, 1]}',
    ]
    assert groups(values, keys.json_value) == [[0, 1, 2], [3], [4], [5]]


@pytest.mark.parametrize("text", ["{", "NaN", '{"a": 1, "a": 2}', "{'a': 1}", "[" * 10**5, ""])
def test_what_is_not_json_casts_no_vote(text):
    assert groups([text, text], keys.json_value) == []


def test_the_json_key_reads_back_as_the_value():
    rng = random.Random(5)

    def value(depth):
        scalars = [None, True, rng.randint(-(10**30), 10**30), rng.random() * 1e-9, 'é"\n']
        if depth == 0:
            return rng.choice(scalars)
        items = [value(depth - 1) for _ in range(rng.randrange(4))]
        return rng.choice([items, {str(rng.random()): item for item in items}])

    for _ in range(200):
        original = value(3)
        assert json.loads(keys.json_value(json.dumps(original, indent=1))) == original
