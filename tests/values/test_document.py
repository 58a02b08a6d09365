"""A document's text is a `str` in every way, and what is cut from it keeps its pages."""

import copy
import pickle
import random

from solvi_cli import Document
from solvi_cli.values.codec import decode, encode
from solvi_cli.values.display import shown
from solvi_cli.values.document import SourceFile
from solvi_cli.values.jsontext import dumps, loads


def lettered(chance):
    """Each page is written in a letter of its own, so a letter says which page it is from."""
    pages = [
        "".join(chance.choices(letter * 3 + " \n;", k=chance.randrange(12))) for letter in "abcde"
    ]
    return Document.of_pages(pages, SourceFile("a.pdf", "00", (2,)))


def assert_true_pages(text):
    for offset, letter in enumerate(text):
        if letter in "abcde":
            assert text.page_at(offset) == "abcde".index(letter) + 1


def test_pieces_equal_those_of_a_str_and_know_their_pages():
    chance = random.Random(1)
    for _ in range(300):
        document, (i, j) = lettered(chance), chance.choices(range(-40, 40), k=2)
        cuts = [
            lambda text, i=i, j=j: [text[i:j], text[i:], text[:j][2:], text[j:] + "!" + text[:i]],
            lambda text, i=i: [text[i:].strip(), text.lstrip("a \n"), "> " + text.rstrip()],
            lambda text: [*text.split(";"), *text.split("\n ", 1), *text.partition(" ;")],
            lambda text: [*text.splitlines(), *text.splitlines(keepends=True)],
        ]
        for cut in cuts:
            assert cut(document) == cut(str(document))
            for piece in cut(document):
                assert_true_pages(piece)
        assert "".join(document.pages) == document
        assert_true_pages(document.rewritten(lambda page: page.replace(" ", "...")))


def test_it_outlasts_the_trace_copies_and_other_processes():
    document = lettered(random.Random(2))
    for original in document, document[9:]:
        stored = loads(dumps(encode([original])))
        assert shown(stored) == [original]
        for again in *decode(stored), copy.deepcopy(original), pickle.loads(pickle.dumps(original)):
            assert (again, vars(again)) == (original, vars(original))


def test_text_from_elsewhere_has_no_page():
    joined = "Title: " + Document.of_pages(["a", "b"])[2:]
    assert (joined.page_at(0), joined.page_at(-1), Document("a").page_at(0)) == (None, 2, None)
