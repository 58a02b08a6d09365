"""Working parts out ahead of their turn, each as soon as what it reads is there.

A copy of the row's walk takes them as they finish, and is then thrown away. The row's own walk
meets their outcomes in the usual order, so no record shows which finished first.
"""

from collections import deque
from collections.abc import Sequence
from functools import partial
from graphlib import TopologicalSorter
from queue import SimpleQueue
from typing import Any, NoReturn, Protocol

from msgspec.structs import replace

from solvi_cli.engine.catalog import Catalog, Steps
from solvi_cli.engine.parts import Facts, Part, Reason
from solvi_cli.engine.tape import Tape
from solvi_cli.waiting.threads import Task

MOST_AT_ONCE = 256


class WalkCopy(Protocol):
    catalog: Catalog
    tape: Tape
    view: Facts

    def lacking(self, part: Part) -> str | None: ...

    def run(self, steps: Steps) -> None: ...


def work_ahead(walk: WalkCopy, parts: Sequence[Part]) -> dict[Part, Part]:
    """A stand-in for each part that ran, which gives its value or raises its error."""
    due = set(parts)
    graph = TopologicalSorter({p: filter(due.__contains__, walk.catalog.sources(p)) for p in parts})
    graph.prepare()
    stand_ins: dict[Part, Part] = {}
    finished: SimpleQueue[Part] = SimpleQueue()
    waiting, started = deque[Part](), set[Part]()

    def attempt(part: Part) -> None:
        try:
            run = (walk.tape.secrets and part.run_with_secrets) or part.run
            value = run(walk.view, walk.tape)
            stand_ins[part] = replace(part, run=lambda *_: value, run_with_secrets=None)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and not part.slow:
                raise
            stand_ins[part] = replace(part, run=partial(_raise, error), run_with_secrets=None)
        finished.put(part)

    while graph.is_active():
        quick = []
        for part in graph.get_ready():
            if walk.lacking(part):
                finished.put(part)
            elif part.slow:
                waiting.append(part)
            else:
                quick.append(part)
        while waiting and len(started) < MOST_AT_ONCE:
            started.add(part := waiting.popleft())
            Task(partial(attempt, part))
        for part in quick:  # on this thread, as they are everywhere else
            attempt(part)
        started.discard(part := finished.get())
        # A reason may quote any fact, so it is worded later, in the usual order.
        unworded = replace(stand_ins.get(part, part), reason=part.reason and Reason(""))
        walk.run([((unworded,), False)])
        graph.done(part)
    return stand_ins


def _raise(error: BaseException, *_: Any) -> NoReturn:
    raise error
