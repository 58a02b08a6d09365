"""A quote is found if it is faithful, and never as a piece of a word or of a number."""

import random
import textwrap

import pytest

from solvi_cli.features.generate.quote_search import find_quote


def found(quote, text):
    return [text[start:end] for start, end in find_quote(quote, text)]


@pytest.mark.parametrize(
    ("quote", "text"),
    [
        ("3", "30 13 3.5 0.3 1,3 -3 .3 3rd A3 3f9a 3/4 2^3 3² 3½ 3:30 3k 3 million 3×10^4"),
        (3, "30 13 3.5 0.3 1,3 -3 .3 3rd A3 3f9a 3/4 2^3 3² 3½ 3:30 3k 3 million 3×10^4"),
        ("500", "12 500 or 1,500 or 1'500 or 1\u202f500 or 12\\,500 or 500만원 or 1万500"),
        (500, "12 500"),
        (" 500", "12 500"),
        ("12", "12 500"),
        ("1,", "1,300"),
        ("1, 300", "1,300"),
        ("12500", "12 500"),
        ("40", "-$40 or –40 or —40 or －40 or minus 40 or 温度は-40度"),
        ("$40", "-$40"),
        ("2", "3 1/2"),
        ("1/2", "3 1/2"),
        ("31/2", "3½"),
        ("102", "10²"),
        ("five days", "twenty-five days, twenty-\nfive days, one hundred and five days"),
        ("two", "two hundred, two and a half, two-thirds, one point two"),
        ("cinq jours", "vingt-cinq jours"),
        ("cinco días", "treinta y cinco días"),
        ("fifth", "twenty-fifth"),
        ("五百元", "一千五百元"),
        ("五日", "十五日"),
        ("３", "３．５"),
        ("3", "３．５"),
        ("٣", "٣٫٥"),
        (1.2, "1.200 und 350,00"),
        (12, "12.000 €"),
        (1.2, "Desk 1.200"),
        (40, "Refund (40)\nFee $(40.00) | Credit 40.00- "),
        ("40", "Refund (40)\nFee ($40) 12"),
        (1, "no one"),
        ("paid", "unpaid, un\xadpaid, un-\npaid"),
        ("refundable", "non-refundable"),
        ("resign", "re-sign"),
        ("therapist", "the rapist"),
        ("Paid", "paid"),
        ("can", "can't"),
        ("cafe", "cafe\u0301 café"),
        ("inal", "ﬁnal"),
        ("부산", "부산물"),
        ("오백원", "천오백원"),
        ("a.c", "abc"),
        (" ", "a b"),
        ("\u200b", "a b"),
        (True, "True 1"),
    ],
)
def test_a_piece_or_a_misquote_is_not_found(quote, text):
    assert found(quote, text) == []


@pytest.mark.parametrize(
    ("quote", "before", "written", "after"),
    [
        ("3", "30, then ", "3", "."),
        ("15", "10-", "15", ""),
        ("2026", "03/04/", "2026", ""),
        ("(net)", "sum", "(net)", "x"),
        ("a a", "ba ", "a a", ""),
        ("due in 30 days", "ﬁne: ", "due in\r\n   30\xa0days", "."),
        ("termination fee", "a ", "termi-\nnation\n\ffee", ""),
        ("well-known payment", "", "well-\nknown pay\xadment", ""),
        ("final offer", "… ", "ﬁnal oﬀer", " ends"),
        ("ﬁnal", "", "final", ""),
        ('the buyer\'s "risk" - all', "", "the buyer’s “risk” – all", ""),
        ("café", "", "cafe\u0301", " noir"),
        ("-40", "", "−40", "°C"),
        ("250", "take ", "250", "mg"),
        (250, "take ", "250", "mg"),
        ("500", "USD", "500", ""),
        ("부산", "그는 ", "부산", "에서 왔다"),
        ("500", "총 ", "500", "원입니다"),
        ("תל אביב", "ב", "תל אביב", ""),
        ("東京都", "私は", "東京\n都", "に"),
        ("五百元", "共", "五百元", "整"),
        ("3.5", "", "３．５", "元"),
        (1300, "$", "1,300.00", ""),
        (-2.5, "2.5 ", "−2.50", ""),
        (12500, "", "12 500", " km"),
        (1200, "", "1.200", " und 350,00"),
        (1.5, "", "1,5", " kg"),
        (-40, "Refund ", "(40.00)", "\nTotal"),
        (-40, "Credit ", "40.00-", ""),
        (30, "thirty (", "30", ")\ndays"),
        (40, "the fee ($", "40", ") is due"),
        (3.5, "", "3 1/2", " cups"),
        (2.5e6, "$", "2.5 million", ""),
    ],
)
def test_a_faithful_quote_has_the_offsets_of_the_original(quote, before, written, after):
    span = len(before), len(before + written)
    assert list(find_quote(quote, before + written + after)) == [span]


def test_any_run_of_whole_words_is_found_however_it_is_typeset_and_no_piece_of_one():
    rng = random.Random(1)
    words = ["office", "é7", "1,250.75", "(-30)", "it's", "$4", "a*b", "Ω", "forty-two", "co-op"]
    pieces = ["off", "ice", "7", "250", "1,250", "75", "30", "3", "two", "forty", 250, 30, 1250]
    typeset = {"ffi": "ﬃ", "'": "’", "é": "e\u0301", "(-": "(−", "ice": "i\xadce", " $": "\xa0$"}
    for _ in range(200):
        chosen, start = rng.choices(words, k=12), rng.randrange(12)
        quote = " ".join(chosen[start : start + rng.randint(1, 5)])
        text = textwrap.fill(" ".join(chosen), rng.randint(10, 40))
        for plain, fancy in rng.sample(sorted(typeset.items()), 3):
            text = text.replace(plain, fancy)
        first = found(quote, text)[0]
        assert (first[-1].replace("\u0301", "é"), first.count("4")) == (quote[-1], quote.count("4"))
        assert found(rng.choice(pieces), text) == [], text
