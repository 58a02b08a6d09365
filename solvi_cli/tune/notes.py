"""What else a user should know about a tuned question."""

from collections import Counter
from collections.abc import Iterator

from solvi_cli.tune.results import DIFFERS, NOT_RIGHT, UNKNOWN
from solvi_cli.tune.tuning import Tuned
from solvi_cli.values.display import as_text, counted, shown

# An answer is named if it loses this many rows, and a share of them this many times `within`.
_FEWEST_LOST, _TIMES_WITHIN = 3, 5


def notes_on(tuned: Tuned, name: str) -> Iterator[str]:
    yield from tuned.notes
    if tuned.results is None:
        return
    if (most := tuned.saving_at(tuned.least_spent)) > tuned.saving + 0.005:
        yield (
            f"a variant that saves {most:.0%} passed too, but so narrowly that a check on new rows "
            "would often find it outside the margin"
        )
    results = [tuned.results, *(each.results for each in tuned.tried)]
    if any(each.marks[..., UNKNOWN].any() for each in results):
        unknown = counted(int(tuned.results.marks[:, 0, UNKNOWN].sum()), "row")
        yield (
            "a row counts as lost where a variant needed more requests than `estimate` shows; "
            f"the tuned spec has {unknown} like that"
        )
    yield from _about_rare_answers(tuned, name)
    if not tuned.terms[name].by_labels:
        has_column = any(name.lower() == str(key).lower() for key in tuned.cases[0].row.data)
        how = f"--label {name}" if has_column else "`expected`, or --label"
        yield f"no labels were used; with them ({how}) it can often save more"


def _about_rare_answers(tuned: Tuned, name: str) -> Iterator[str]:
    """The promise is about all rows, so a rare answer can bear the whole loss."""
    assert tuned.results and tuned.reference
    at, by_labels = list(tuned.terms).index(name), tuned.terms[name].by_labels
    fault = NOT_RIGHT if by_labels else DIFFERS
    ours, theirs = (each.marks[:, at, fault].tolist() for each in (tuned.results, tuned.reference))
    rows, lost = Counter[str](), Counter[str]()
    for case, own, other in zip(tuned.cases, ours, theirs, strict=True):
        if (answer := case.reference["answers"][name]["answer"]) is not None:
            rows[option := as_text(shown(answer))] += 1
            lost[option] += own - other
    for option, count in lost.most_common(3):
        if count >= max(_FEWEST_LOST, _TIMES_WITHIN * tuned.promise.within * rows[option]):
            yield (
                f"the loss is uneven: {count:,} of the {rows[option]:,} rows that the reference "
                f"answers with '{option}' {'are lost' if by_labels else 'come out otherwise'}"
            )
