"""Setting a model's reasoning aside, so that a draft in it is never taken for the answer."""

import re

_NAME = r"(?:\w+:)?(?:think|thinking|thoughts?)"
# How each family of models opens and closes its reasoning.
_MARKS = [
    (rf"<{_NAME}(?:\s[^<>]{{0,80}})?>", rf"</{_NAME}\s*>"),
    (rf"\[{_NAME}\]", rf"\[/{_NAME}\]"),
    (rf"◁{_NAME}▷", rf"◁/{_NAME}▷"),
    (rf"<\|(?:begin_of_|start_)?{_NAME}(?:_start)?\|>", rf"<\|(?:end_of_|end_|/){_NAME}\|>"),
    (r"<\|channel>thought", r"<channel\|>"),
    (r"<\|channel\|>analysis", r"<\|channel\|>final[^\n]{0,40}?<\|message\|>|assistantfinal"),
    (r"\AHere are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),
]
_OPEN, _CLOSE = ("|".join(marks) for marks in zip(*_MARKS, strict=True))
# These are reasoning only at the start of a reply. Later, they may be part of an answer.
_LEADING_MARKS = [
    (_OPEN, _CLOSE),
    (r"<reasoning>", r"</reasoning>"),
    (r"<scratchpad>", r"</scratchpad>"),
    (r"Here is my thought process:", r"Here is my response:"),
]
_LEADING = "(?is)(?:{})*+".format(
    "|".join(rf"\s*+(?:{start}).*?(?:{end}|\Z)" for start, end in _LEADING_MARKS)
)
# A mark inside a string or a code span, as in SELECT '</think>', is data.
_QUOTED = r"""
    (?<![\w\\]) [rbf]? (?: "(?:[^"\\\n]|\\.)*+" | '[^'\n]*+' ) (?!\w) | (?<!`) `[^`\n]++` (?!`)
"""
_MARK = rf"(?i)(?P<open>{_OPEN})|(?P<close>{_CLOSE})|(?x:{_QUOTED})"
_ANSWER_MARK = (
    r"<\|(?:(?:begin|end)_of_solution|(?:START|END)_RESPONSE|return)\|>|\[END FINAL RESPONSE\]"
)
_IN_MARKS = "think", "thought", "channel", "reasoning", "scratchpad", "final response", "<|"


def without_reasoning(text: str) -> str:
    text = text.strip()
    if not _may_hold_a_mark(text.casefold()):
        return text
    if leading := re.match(_LEADING, text):
        text = text[leading.end() :]
    if re.search(_CLOSE, text, re.IGNORECASE) or re.search(_OPEN, text, re.IGNORECASE):
        text = _without_later_blocks(text)
    return re.sub(_ANSWER_MARK, "", text).strip()


def _may_hold_a_mark(folded: str) -> bool:
    """Most replies hold none, and this shows it many times sooner than the patterns do."""
    if folded.startswith("here ") or "assistantfinal" in folded:
        return True
    return any(sign in folded for sign in "<[◁") and any(word in folded for word in _IN_MARKS)


def _without_later_blocks(text: str) -> str:
    kept: list[str] = []
    position, opened = 0, None
    for mark in re.finditer(_MARK, text):
        if mark["open"] and opened is None:
            opened = mark.start()
        elif mark["close"]:
            if opened is None:  # some chat templates open the block in the prompt
                kept.clear()
            else:
                kept.append(text[position:opened])
            position, opened = mark.end(), None
    # In the middle of a line, a mark that is never closed is only being mentioned.
    is_unclosed = opened is not None and text[:opened].rstrip(" \t").endswith("\n")
    return "".join([*kept, text[position : opened if is_unclosed else None]])
