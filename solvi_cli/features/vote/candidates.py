"""Where the candidates of a vote or an ensemble come from: a list fact, or draws on demand."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.call import Call
from solvi_cli.engine.parts import Facts, Part, Several, brief
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Outage, Place, SpecError, Undecided
from solvi_cli.features.estimate import UNWRITTEN, RowSizes, Size
from solvi_cli.features.feature import Doubt, FactUses

if TYPE_CHECKING:
    from solvi_cli.features.generate.drawing import Drawing
    from solvi_cli.features.generate.generator import Generator


class Listed:
    """One row's candidates, handed out in order."""

    def __init__(self, candidates: Sequence[Any]) -> None:
        self.k, self.taken = len(candidates), 0
        self._candidates = candidates

    def more(self, count: int) -> Sequence[Any]:
        self.taken += count
        return self._candidates[self.taken - count : self.taken]

    def is_sound(self) -> bool:
        return True


class Drawn:
    """One row's candidates, each asked for only when it is wanted."""

    def __init__(self, generator: "Generator", drawing: "Drawing", ratio: float | None) -> None:
        self.k, self.taken = generator.settings.samples, 0
        self.drawing = drawing
        self.ratio = generator.settings.max_transport_failure_ratio if ratio is None else ratio

    def more(self, count: int) -> Sequence[Any]:
        """Raises Outage once so many got no reply that the rest cannot make up for it."""
        draws = self.drawing.more(count)
        self.taken += count
        lost = sum(draw.unanswered for draw in self.drawing.drawn)
        if self.taken == self.k or lost / self.k > self.ratio:
            self.drawing.require_answers(self.ratio)
        return [draw.value for draw in draws]

    def is_sound(self) -> bool:
        """Whether enough of the draws so far were answered to decide on them."""
        try:
            self.drawing.require_answers(self.ratio)
        except Outage:
            return False
        return True


class CandidateSource:
    """The `of:` of an entry. To draw on demand, the entry's step takes the generator's place."""

    def __init__(self, of: str, at: Place, linker: Linker, on_demand: bool) -> None:
        self._of, self._at, self._catalog = linker.read(of, (*at, "of")), at, linker.catalog
        generator: Generator | None = None
        if of in linker.sections["generators"]:
            from solvi_cli.features.generate import generator as generate

            generator = linker.all(generate.Generator)[of]
        if generator and not generator.settings.is_list:
            if generator.settings.parse is None and generator.settings.schema_ is None:
                raise SpecError(
                    f"generator '{of}' writes one reply; give it `k:` or several models",
                    (*at, "of"),
                )
            generator = None  # its one reply may be parsed into a list
        self.generator = generator
        # Beside a vote that stops early, the generator's fact holds too few for anyone else.
        stops = any(vote.stop and vote.of == of for vote in linker.sections["agreements"].values())
        self._draws = generator is not None and (on_demand or stops)
        self._replaces = self._draws and of in linker.catalog.parts

    def add_part(
        self,
        name: str,
        run: Callable[[Facts, Tape], Several],
        also: tuple[str, ...],
        calls: Sequence[Call],
        also_reads: Sequence[str] = (),
        asks_model: bool = False,
    ) -> None:
        """Add the entry's step, which reads what the source, `calls` and `also_reads` do."""
        readers: list[Call | Part] = [*calls, *([self.generator.part] if self.generator else [])]
        reads = [*also_reads, *(fact for reader in readers for fact in reader.reads)]
        needed = set(also_reads).union(*(set(each.reads) - each.optional for each in readers))
        if self._replaces:
            self._catalog.remove(self._of)
            also = (*also, self._of)
        else:
            reads.insert(0, self._of)
            needed.add(self._of)
        part = Part(name, run, tuple(dict.fromkeys(reads)), self._at, also=also)
        part.optional = frozenset(reads) - needed
        part.uses_model = asks_model or self._draws
        # Steps that draw from one generator must not overlap: the later reuses the replies.
        part.slow = self._replaces or (asks_model and not self._draws)
        self._catalog.add(part)

    def open(self, facts: Facts, tape: Tape, ratio: float | None = None) -> Listed | Drawn:
        if self.generator and self._draws:
            return Drawn(self.generator, self.generator.start(facts, tape), ratio)
        candidates = facts[self._of]
        if not isinstance(candidates, list | tuple):
            raise Undecided(f"'{self._of}' must be a list, but it is {brief(candidates)}")
        return Listed(candidates)

    def size(self, row: RowSizes) -> tuple[Size, int]:
        """The size of all the candidates with their prompt, and their number."""
        if generator := self.generator:
            settings = generator.settings
            longest = max(settings.cap or m.settings.cap or UNWRITTEN for m in generator.models)
            tokens = generator.prompt_size(row).tokens + settings.samples * longest
            return Size(tokens, True), settings.samples
        size, listed = row.of([self._of]), row.walk.facts.get(self._of)
        return size, len(listed) if isinstance(listed, list | tuple) else 1

    def lint(self, name: str, uses: FactUses) -> Iterator[Doubt]:
        if name in uses.needed and uses.decisive.isdisjoint(self._catalog.parts[name].also):
            why = f"nothing reads {name}_agreement, so a narrow win counts as much as a full one"
            yield Doubt("unread-share", self._at, f"{why}; add a check or a guarantee on it")

    def facts_from(self, source: Listed | Drawn) -> dict[str, Any]:
        """The generator's own fact, if this step stands in for it: the samples that were drawn."""
        if self._replaces and isinstance(source, Drawn):
            return {self._of: source.drawing.value()}
        return {}
