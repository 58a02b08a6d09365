"""A generator: its prompt, its models, and how their replies are read."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from solvi_cli.binding.inputs import Inputs
from solvi_cli.binding.linker import Linker
from solvi_cli.engine.parts import Facts, Part
from solvi_cli.engine.tape import Scratch, Tape
from solvi_cli.features.estimate import Demand, RowSizes, Size, most_tokens
from solvi_cli.features.feature import Doubt, FactUses, Feature
from solvi_cli.features.generate.drawing import Drawing
from solvi_cli.features.generate.prompt import Prompt
from solvi_cli.features.generate.quotes import Evidence
from solvi_cli.features.generate.reader import Reader
from solvi_cli.features.generate.settings import GeneratorSettings
from solvi_cli.models.model import Model
from solvi_cli.models.request import Message, Request, most_image_tokens

if TYPE_CHECKING:
    from solvi_cli.features.generate.attachments import Attached, Attachments


class Generator(Feature):
    def __init__(self, name: str, settings: GeneratorSettings, linker: Linker) -> None:
        self.at = at = ("generators", name)
        self.name = name
        self.settings = settings
        self.models = [linker.model(model, (*at, "model")) for model in settings.models]
        self.reader = Reader(settings, linker, at)
        self.prompt = Prompt(settings.prompt, self.reader.instruction, linker, (*at, "prompt"))
        # Whatever draws from it on demand may change these two.
        self.seeds = settings.seeds is not False
        self.at_once = settings.k or 1
        self._response_format = self.reader.response_format
        calls = [call for call in (self.prompt.call, self.reader.parse) if call]
        needed = [*self.prompt.template_reads, *self.reader.quoted]
        self._attachments: Attachments | None = None
        if settings.attach:
            from solvi_cli.features.generate import attachments

            in_prompt = self.prompt.call.reads if self.prompt.call else self.prompt.template_reads
            place = (*at, "attach")
            self._attachments = attachments.Attachments(settings.attach, in_prompt, linker, place)
            needed += self._attachments.reads
        needed += [fact for call in calls for fact in call.reads if fact not in call.optional]
        optional = frozenset(fact for call in calls for fact in call.optional).difference(needed)
        reads = (*dict.fromkeys(needed), *sorted(optional))
        self.part = Part(name, self._run, reads, at, optional=optional, uses_model=True, slow=True)
        if settings.quotes:
            self.part.evidence = {name: self._evidence}
        linker.catalog.add(self.part)

    def finish(self, inputs: Inputs, fingerprint: str) -> None:
        if self._attachments:
            self._attachments.rows_folder = inputs.folder

    def lint(self, uses: FactUses) -> Iterator[Doubt]:
        if (k := self.settings.k or 1) > 1 and self.settings.temperature == 0:
            why = f"'{self.name}' draws {k} samples at temperature 0, which tend to be the same"
            yield Doubt("identical-samples", (*self.at, "temperature"), f"{why}; raise it")

    def estimate(self, row: RowSizes) -> Iterator[Demand]:
        return (self.demand(model, self.settings.k or 1, row) for model in self.models)

    def demand(self, model: Model, samples: int, row: RowSizes) -> Demand:
        size, cap = self.prompt_size(row), self.settings.cap or model.settings.cap
        return Demand(self.name, model.name, samples, size.tokens, cap, self.at_once, size.guessed)

    def prompt_size(self, row: RowSizes) -> Size:
        facts = row.of(fact for fact in self.part.reads if fact not in self.part.optional)
        attached = None
        with suppress(Exception):  # the documents may not be known yet
            attached = self.attached(row.walk.view, Scratch())
        if not facts.guessed:
            with suppress(Exception, SystemExit):  # such a row asks nothing, so any size will do
                messages = self.prompt.messages(row.walk.view)
                messages = attached.added_to(messages) if attached else messages
                request = self.request(self.models[0], messages, 0, 0, attached)
                return Size(request.most_input_tokens, False)
        written = [self.settings.model_dump(include={"prompt"}), self.reader.instruction]
        images = attached.images.values() if attached else [None] * len(self.settings.attach)
        return Size(facts.tokens + most_tokens(written) + sum(map(most_image_tokens, images)), True)

    def attached(self, facts: Facts, tape: Tape) -> "Attached | None":
        return self._attachments.of(facts, tape) if self._attachments else None

    def start(self, facts: Facts, tape: Tape) -> Drawing:
        """Makes the prompt for a row, and draws nothing yet."""
        return Drawing(self, facts, tape)

    def request(
        self,
        model: Model,
        messages: list[Message],
        sample: int,
        round: int,
        attached: "Attached | None" = None,
    ) -> Request:
        """A later round's request is a new one, even if its prompt happens to be the same."""
        settings = self.settings
        temperature = settings.temperature
        # A lone sample is greedy unless its temperature is given: it would serve no other.
        lone_and_warm = settings.k is None and "temperature" in settings.model_fields_set
        if self.seeds and sample == 0 and temperature is not None and not lone_and_warm:
            temperature = 0
        request = model.chat_request(
            messages,
            sample + round * settings.samples,
            settings,
            is_vote=settings.is_list,
            temperature=temperature,
            seed=sample if self.seeds and sample else None,
            response_format=self._response_format,
        )
        return replace(request, images=attached.images) if attached else request

    def failures(self, tape: Tape) -> dict[int, str]:
        """Why each null of its fact is one, by position, for the ask that drew the samples."""
        note: Any = tape.notes.get(self.name, {})
        whys = (
            sample.get("rejected") or sample.get("outage") for sample in note.get("samples", ())
        )
        return {index: why for index, why in enumerate(whys) if why}

    def _evidence(self, value: Any, facts: Facts) -> list[Evidence]:
        if not self.settings.is_list:
            return self.reader.evidence(value, facts)
        return [
            quote | {"field": f"{index}.{quote['field']}"}
            for index, sample in enumerate(value)
            for quote in self.reader.evidence(sample, facts)
        ]

    def _run(self, facts: Facts, tape: Tape) -> Any:
        drawing = self.start(facts, tape)
        drawing.more(self.settings.samples)
        drawing.require_answers()
        return drawing.value()
