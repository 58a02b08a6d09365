"""A memory as a spec names it: its file, held to the decider and question that it is for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from math import inf
from typing import TYPE_CHECKING

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.names import StepName
from solvi_cli.engine.parts import Facts
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Place, SolviError, SpecError, Undecided
from solvi_cli.features.decider.identity import model_identity
from solvi_cli.features.decider.model_call import ModelCall
from solvi_cli.features.memory.case import Case, text_of
from solvi_cli.features.memory.file import FORMAT, Calibration, Contents, Header, parse
from solvi_cli.features.memory.held_out import HeldOut
from solvi_cli.features.memory.settings import MemorySettings
from solvi_cli.features.memory.validation import require_made_for, require_usable
from solvi_cli.files import rewriting
from solvi_cli.trace.masking import masked
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import Json, digest

if TYPE_CHECKING:
    from solvi_cli.features.decider.decider import Member
    from solvi_cli.features.memory.recall import Recall


class Memory:
    """Holds the file as it was when the spec was loaded, or when it was last edited here."""

    def __init__(
        self, decider: "Member", about: str, settings: MemorySettings, linker: Linker, at: Place
    ) -> None:
        self.decider, self.about, self.settings, self.at = decider, about, settings, at
        self.name, self.question = decider.name, decider.question
        folder = linker.folder_of(at) if settings.file else linker.folder
        self.path = (folder / (settings.file or f"{self.name}.memory.jsonl")).resolve()
        self._folder = linker.folder
        self.embedder = self.embedding = None
        if settings.embedding is not None:
            self.embedder = linker.model(settings.embedding, (*at, "embedding"))
            self.embedding = digest(model_identity(linker, settings.embedding))[:16]
        self._part = StepName(self.name, "memory").key
        self._data = linker.learned_files.read(self.path)
        self._contents: Contents | None = None
        linker.learned[self._part] = self.file_digest = sha256(self._data).hexdigest()[:16]
        self._known_to_fit = not linker.replaying
        if not linker.replaying:
            try:
                self.require_fit(self.contents)
            except SolviError as error:
                raise SpecError(str(error), at) from None

    @property
    def contents(self) -> Contents:
        if self._contents is None:
            self._contents = self._parse(self._data)
        return self._contents

    @contextmanager
    def editing(self, must_fit: bool = True) -> Iterator[Contents]:
        """The file as it is now, with other writers held off. A block that raises saves nothing."""
        with rewriting(self.path) as (data, replace):
            if data != self._data:
                self._contents = self._parse(data)
            if must_fit and not (self._known_to_fit and data == self._data):
                self.require_fit(self.contents)
            self._known_to_fit = must_fit
            self._forget()
            yield self.contents
            self._data = b"".join(self.contents.lines())
            replace([self._data])
        self._forget()

    def new_header(self) -> Header:
        question = self.question
        return Header(
            kind="memory",
            format=FORMAT,
            question=question.name,
            options=list(question.options),
            multi=question.multi,
            decider=digest(self.decider.source.identity)[:16],
        )

    def require_fit(self, contents: Contents) -> None:
        require_made_for(contents.header, self.new_header(), self.path)
        for case in contents.cases:
            require_usable(case, self.question, self.about, self.path)

    @cached_property
    def recall(self) -> "Recall":
        from solvi_cli.features.memory.recall import Recall

        if not self._known_to_fit:
            self.require_fit(self.contents)
        if self.unembedded(self.contents):
            raise Undecided(
                f"{self.path.name} has cases with no embedding from '{self.settings.embedding}'; "
                "`solvi calibrate-memory` adds them"
            )
        return Recall(self.contents.cases, self.question, self.about)

    def unembedded(self, contents: Contents) -> list[Case]:
        current = contents.header.embedding == self.embedding
        return [c for c in contents.cases if self.embedder and not (current and c.vector)]

    @property
    def settings_digest(self) -> str:
        settings = self.settings.model_dump(exclude={"file", "mode", "text", "embedding"})
        return digest([settings, self.settings.text_share, self.embedding])[:16]

    @cached_property
    def cases_digest(self) -> str:
        return digest({case.id: case.label for case in self.contents.cases})[:16]

    @cached_property
    def calibration(self) -> Calibration | None:
        found = self.contents.header.calibration
        return found if found and found.settings == self.settings_digest else None

    @cached_property
    def in_force(self) -> MemorySettings:
        """The spec's settings, with what a calibration of those settings has changed."""
        if self.calibration is None:
            return self.settings
        threshold = inf if self.calibration.min_strength is None else self.calibration.min_strength
        return self.settings.model_copy(
            update={**self.calibration.tuned, "min_strength": threshold}
        )

    @property
    def guarantee(self) -> str | None:
        """The promise of its calibration, until the cases or the decider change."""
        found = self.calibration
        if not found or found.cases != self.cases_digest or self.outdated:
            return None
        return found.guarantee if found.supplied_below in (None, self.decider.thresholds) else None

    @cached_property
    def outdated(self) -> str | None:
        """Why the cases' probabilities may no longer be the decider's."""
        if not (stored := self.contents.header.data):
            return None
        from solvi_cli.binding.spec_data import changed_data

        for name in changed_data(stored, self._folder):
            return (
                f"{name} has changed since the decider read the cases; run `solvi memory rebuild`"
            )
        return None

    @property
    def problem(self) -> str | None:
        """What keeps a memory that has cases from making a promise."""
        if not self.contents.cases or self.guarantee:
            return None
        if self.outdated:
            return f"the memory makes no promise: {self.outdated}"
        if self.unembedded(self.contents) or not self.recall.bias:
            return "the memory makes no promise for these cases; run `solvi calibrate-memory`"
        return f"the memory does not answer: {self.recall.bias}"

    @cached_property
    def fingerprint(self) -> str:
        state = [self.contents.header.decider, self.cases_digest, self.settings_digest]
        return digest([state, encode(self.in_force.model_dump(exclude={"file"}))])[:16]

    def consult(self, facts: Facts, probabilities: Sequence[float], tape: Tape) -> dict[str, Json]:
        """The memory's record for an input. Replay takes it from the trace, whatever the file."""
        text = text_of(encode(facts[self.about]))
        vector = self._embedded(text, tape)

        def recollect() -> Json:
            try:
                held_out = False
                if isinstance(outermost := tape.outermost, HeldOut) and self.recall.holds(text):
                    held_out, outermost.has_met_case = outermost.leaves_out, True
                proposal = self.recall.propose(probabilities, text, vector, self.in_force, held_out)
            except (Undecided, SolviError) as error:
                return {"error": str(error)}
            state = {
                "fp": self.fingerprint,
                "n": len(self.recall.cases),
                "mode": self.settings.mode,
            }
            note = {"note": self.recall.bias} if self.recall.bias else {}
            promise = None if self._has_another_model(tape) else self.guarantee
            return {**state, **proposal, "guarantee": promise, **note}

        key = digest([masked(tape.keyable(text)), probabilities])[:32]
        record: dict[str, Json] = tape.pin(self._part, key, recollect)
        if "error" in record:
            raise Undecided(record["error"])
        return record

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        from solvi_cli.features.memory.recall import pack

        assert self.embedder
        return [pack(vector) for vector in self.embedder.embed([text or " " for text in texts])]

    def _embedded(self, text: str, tape: Tape) -> bytes | None:
        if self.embedder is None:
            return None
        vector: bytes = ModelCall(self._part, self.embedding).ask(
            tape, [text], lambda: self.embed([text])[0]
        )
        return vector

    def _has_another_model(self, tape: Tape) -> bool:
        known = self.contents.header.served
        return any(name not in known.get(model, [name]) for _, model, name in tape.served.copy())

    def _parse(self, data: bytes) -> Contents:
        return parse(data, self.path) or Contents(self.new_header(), [])

    def _forget(self) -> None:
        for name, attribute in vars(Memory).items():
            if isinstance(attribute, cached_property):
                vars(self).pop(name, None)
