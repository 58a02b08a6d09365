import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from solvi_cli.errors import Outage, Undecided
from solvi_cli.keys import math

# The answers of a group agree, and no two groups do.
GROUPS = [
    ["3 1/2", "7/2", "3.50", r"3\frac12", r"\dfrac{7}{2}", "3½", "x = 3.5", r"$\boxed{3.5}$", 3.5],
    ["31/2", "AB = 15.5", r"\theta_1=15.5"],
    ["1,000", "1000", r"1\,000", r"\$1{,}000.00", "10^3", r"2^3 \cdot 5^3", r"\sqrt{10^6}"],
    ["1, 2", "2,1", r"\{1,2\}", r"1 \text{ and } 2", r"\frac{3 \pm 1}{2}"],
    ["(1,2)", r"\left( 1, \frac42 \right)"],
    *(
        ["(2,1)"],
        ["[1,2)"],
        ["[1,2]"],
        ["1:2"],
        ["y = 3.5"],
        ["52_8", "52_{8}"],
        ["52"],
        ["2 3"],
        ["23"],
    ),
    ["6", "2(3)", "3!", r"\binom{4}{2}", r"\sqrt2\sqrt{18}", r"-3\sqrt[3]{-8}", r"\log_2 64"],
    ["1/3", r"0.\overline{3}", "3^{-1}"],
    ["0.3333333333333333"],
    [r"\frac{\sqrt2}{2}", r"1/\sqrt{2}", "sqrt(2)/2", "√2/2", r"\cos(\pi/4)", "2^{-1/2}"],
    ["0.7071067811865476"],
    [r"(3,\frac{\pi}{2})", "(3, π/2)"],
    ["(x+1)^2", "x^2 + 2x + 1", "1+x(x+2)", "(x+1)²"],
    *(["(y+1)^2"], ["x"], [r"\sqrt{x^2}"], ["2k"], ["2000"], [r"\sin x^2"], ["1/2x"], ["x/2"]),
    [r"\sin^2 x", r"1-\cos^2(x)"],
    [r"\sin 2x", r"2\sin x\cos x"],
    ["6 - 5i", r"-5i+6", r"6-5\mathrm{i}", r"6-\sqrt{-25}"],
    ["0", r"e^{i\pi}+1", r"\sin(\pi)"],
    *(["e^{-1000}"], ["10^{50}"], ["10^{50}+1"], [r"10^{50}+\sqrt2"], [r"10^{50}+\sqrt3"]),
    [r"(-\infty,2)\cup(3,\infty)", "(3, ∞) ∪ (-∞, 2)"],
    [r"1 < x \le 2", r"2 \geq x > 1"],
    ["y = 2x+3", "3 + 2x = y"],
    [r"\begin{pmatrix}1/2\\2\end{pmatrix}", r"\begin{bmatrix} 0.5 \\ 2 \end{bmatrix}"],
    [r"\begin{pmatrix}1/2&2\end{pmatrix}"],
    ["90", r"90^\circ", "90°", r"90 \text{ degrees}"],
    [r"90\text{ cm}", r"90\,\mathrm{cm}"],
    *([r"90\text{ m}"], [r"90\text{ cm}^2"], [r"90\%"], ["0.9"], ["listen"], ["silent"]),
    [r"\text{Evelyn}", "evelyn"],
    [r"\text{(C)}", "C"],
    ["9^9^9^9", "9^9 ^ 9^9"],
    *(["9^{9^{9^9}}"], ["(((9^{99})^{99})^{99})^{99}"], ["(10^9)!"], [r"\exp(\exp(99))"], ["1/0"]),
    *(["(" * 240 + "7" + ")" * 240], ["1e999999999"], ["__import__('os')"]),
]


def test_answers_agree_if_and_only_if_they_have_one_value():
    seen = {}
    for group in GROUPS:
        keys = {answer: math(answer) for answer in group}
        assert len(set(keys.values())) == 1, keys
        assert seen.setdefault(keys[group[0]], group) is group


@pytest.mark.parametrize("answer", ["", " $ $ ", r"\text{}", "1+" * 300, [1], True])
def test_what_is_no_answer_casts_no_vote(answer):
    with pytest.raises(Undecided):
        math(answer)


def test_noise_has_the_same_key_on_any_thread():
    from solvi_cli.keys.math_value import value_of

    pieces = [*"0129xie+-*/^!(),=±", r"\pi", r"\sqrt", r"\frac", r"\sin", r"\log", "{", "}", "99"]
    rng = random.Random(1)
    texts = ["".join(rng.choices(pieces, k=rng.randint(1, 7))) for _ in range(3000)]
    with ThreadPoolExecutor(4) as pool:
        keys = list(pool.map(value_of, texts))
    assert keys == list(map(value_of, texts))
    assert sum(key is not None for key in keys) > 300


def test_without_the_extra_numbers_work_and_a_formula_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "lark", None)
    assert math(r"\frac{22}{4}") == "11/2"
    with pytest.raises(Outage, match=r"\[math\]"):
        math(r"\sqrt{77}")
