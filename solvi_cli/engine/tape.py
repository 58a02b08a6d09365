"""The one seam for whatever cannot be recomputed: replies, clocks, timeouts, learned state.

A live tape produces such things and records them; a `Playback` hands them back from a record.
Replay and diff are therefore the ordinary run with another tape. Entries are encoded JSON.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from solvi_cli.engine.names import inner_name
from solvi_cli.errors import Undecided
from solvi_cli.values.jsontext import Json
from solvi_cli.values.secrets import Secrets

if TYPE_CHECKING:
    from solvi_cli.engine.plan import Plan
    from solvi_cli.engine.walk import Walk

T = TypeVar("T")

# Part name -> key -> entry. A key is a digest of whatever the entry was made from.
Recording = dict[str, dict[str, Json]]


def without_outages(recording: Recording) -> Recording:
    """What a decision did get, to start another tape with, so that it is not bought twice.

    A request that the server refused cost nothing, and the server may have been mended since.
    """
    return {
        part: {key: entry for key, entry in entries.items() if not is_unanswered(entry)}
        for part, entries in recording.items()
    }


def is_unanswered(entry: Json) -> bool:
    return isinstance(entry, dict) and bool(entry.get("outage") or entry.get("invalid"))


class Tape:
    """One decision's tape. An entry is produced once, however often it is asked for."""

    __slots__ = (
        "__dict__",
        "_earlier",
        "is_repeat",
        "notes",
        "outage",
        "recorded",
        "secrets",
        "served",
        "unrecorded_work",
    )
    live = True
    unrecorded: Sequence[str] = ()  # the parts that wanted something that a record does not hold
    attachments: Mapping[str, bytes] = {}  # for the trace's store, by digest
    # The tape of an inner decision has the one around it, and what its parts' names start with:
    outer: "Tape | None" = None
    scope = ""  # in `recorded`, as `clauses#1f0c93ab/`
    label = ""  # for a reader, as `clauses[3]/`
    path = ""  # among the spec's fingerprints, as `clauses/`

    def __init__(self, earlier: Recording | None = None) -> None:
        """`earlier` holds entries that were already paid for, as when a run resumes."""
        self._earlier = earlier or {}
        self.is_repeat = earlier is not None  # the row was tried before
        self.recorded: Recording = {}
        # What parts show of their work (prompts, evidence). Recomputed and compared on replay.
        self.notes: dict[str, Json] = {}
        self.outage: str | None = None
        self.secrets: Secrets | None = None  # that the row's parts may be handed
        # For each reply: the part that asked, the model, and the name that its server reported.
        self.served: set[tuple[str, str, str]] = set()
        self.unrecorded_work: dict[Any, Any] = {}  # kept for later parts, such as a query's rows

    def inner(self, entry: str, key: str, item: int | None) -> "Tape":
        """A tape for a decision that `entry` makes within this one. It shares the recording.

        `key` is a digest of that decision's inputs, so its entries are found wherever it stands.
        """
        tape = self._of_the_same_kind()
        tape.recorded, tape._earlier = self.recorded, self._earlier
        tape.outer, tape.secrets = self, self.secrets
        tape.scope = self.scope + inner_name(f"{entry}#{key}", "")
        tape.label = self.label + inner_name(entry, "", item)
        tape.path = self.path + inner_name(entry, "")
        return tape

    def add_inner(self, entry: str, inner: "Tape") -> None:
        """Once an inner decision is made."""
        self.served |= {(entry, inner_name(entry, model), name) for _, model, name in inner.served}

    def _of_the_same_kind(self) -> "Tape":
        return type(self)()

    @property
    def outermost(self) -> "Tape":
        return self.outer.outermost if self.outer else self

    def attach(self, digest: str, content: bytes) -> None:
        vars(self.outermost).setdefault("attachments", {})[digest] = content

    def keyable(self, tree: Json) -> Json:
        """What an entry is made from, as replay will have it: with stand-ins for secrets."""
        return tree if self.secrets is None else self.secrets.hide(tree)

    def will_ask(self, part: str, requests: Sequence[Any]) -> None:
        """Told of the requests whose `replies` are wanted next."""

    def note_missing(self, plan: "Plan", walk: "Walk") -> None:
        """Told of each ask that ends with some facts missing."""

    def replies(
        self, part: str, keys: Sequence[str], produce: Callable[[list[int]], Sequence[Json]]
    ) -> list[Json]:
        """A model's reply for each key. `produce` gets the positions of those still needed."""
        return self._entries(part, keys, produce)

    def take(self, part: str, key: str, produce: Callable[[], Json]) -> Json:
        """Something from outside, such as a clock or a service, that playback never fetches."""
        return self._entries(part, [key], lambda _: [produce()])[0]

    def from_file(self, part: str, key: str, produce: Callable[[], Json]) -> Json:
        """What a file holds. It is read whenever models may be asked, and otherwise never."""
        return Tape.pin(self, part, key, produce)

    def pin(self, part: str, key: str, produce: Callable[[], Json]) -> Json:
        """Something that replay takes as recorded, but that diff works out anew if it is stale."""
        entries = self.recorded.setdefault(self.scope + part, {})
        if key not in entries:
            entries[key] = produce()
        return entries[key]

    def stored_pins(self, part: str) -> Mapping[str, Json]:
        """The entries that `pin` would take from a record."""
        return {}

    def put_in_order(self, part: str) -> None:
        """After several threads made a part's entries, so that no record shows who was first."""
        entries = self.recorded.get(self.scope + part, {})
        for key in sorted(entries):
            entries[key] = entries.pop(key)

    def carried(self, part: str, key: str) -> Json | None:
        """An entry that the tape was started with, if there is one. It is recorded again."""
        entry = self._earlier.get(self.scope + part, {}).get(key)
        if entry is not None:
            self.recorded.setdefault(self.scope + part, {})[key] = entry
        return entry

    def unless_timed_out(self, part: str, key: Callable[[], str], work: Callable[[], T]) -> T:
        """Run `work`, recording a TimeoutError so that playback raises it without the wait.

        Timeouts are rare, so `key` is worked out only where there is one.
        """
        try:
            return work()
        except TimeoutError as error:
            self.record_timeout(part, key(), error)
            raise

    def record_timeout(self, part: str, key: str, error: TimeoutError) -> None:
        self.recorded.setdefault(self.scope + part, {})[f"timeout:{key}"] = str(error)

    def _entries(
        self, part: str, keys: Sequence[str], produce: Callable[[list[int]], Sequence[Json]]
    ) -> list[Json]:
        entries = self.recorded.setdefault(self.scope + part, {})
        earlier = self._earlier.get(self.scope + part, {})
        found = {key: entries.get(key, earlier.get(key)) for key in keys}
        needed = [at for at, key in enumerate(keys) if key not in entries and key not in earlier]
        if needed:
            found.update(zip((keys[at] for at in needed), produce(needed), strict=True))
        # If two threads asked for one key, both go on with the entry that is recorded.
        return [entries.setdefault(key, found[key]) for key in keys]


class Scratch(Tape):
    """For work beside a decision, which starts from no record and leaves none."""

    __slots__ = ()


class Playback(Tape):
    """A tape that calls no model and no service."""

    __slots__ = ("_rerun", "_stale", "unrecorded")
    live = False

    def __init__(self, stored: Recording, stale: Container[str] = (), rerun: bool = False) -> None:
        """Pins and timeouts of `stale` parts are set aside. `rerun` does ask models again."""
        Tape.__init__(self, stored)
        self._stale = stale
        self._rerun = rerun
        self.unrecorded: list[str] = []

    def add_inner(self, entry: str, inner: Tape) -> None:
        Tape.add_inner(self, entry, inner)
        self.unrecorded += inner.unrecorded

    def _of_the_same_kind(self) -> Tape:
        return Playback({}, self._stale, self._rerun)

    def replies(
        self, part: str, keys: Sequence[str], produce: Callable[[list[int]], Sequence[Json]]
    ) -> list[Json]:
        if self._rerun:
            return list(produce(list(range(len(keys)))))
        return self._entries(part, keys, lambda at: [self._elsewhere(part, keys[i]) for i in at])

    def take(self, part: str, key: str, produce: Callable[[], Json]) -> Json:
        return Tape.take(self, part, key, lambda: self._elsewhere(part, key))

    def from_file(self, part: str, key: str, produce: Callable[[], Json]) -> Json:
        return (Tape.from_file if self._rerun else Playback.take)(self, part, key, produce)

    def pin(self, part: str, key: str, produce: Callable[[], Json]) -> Json:
        stored = self.stored_pins(part)
        return Tape.pin(self, part, key, (lambda: stored[key]) if key in stored else produce)

    def stored_pins(self, part: str) -> Mapping[str, Json]:
        return {} if self.path + part in self._stale else self._earlier.get(self.scope + part, {})

    def unless_timed_out(self, part: str, key: Callable[[], str], work: Callable[[], T]) -> T:
        if self.stored_pins(part):
            message = self.carried(part, f"timeout:{key()}")
            if message is not None:
                raise TimeoutError(message)
        return Tape.unless_timed_out(self, part, key, work)

    def _elsewhere(self, part: str, key: str) -> Json:
        """A renamed part finds its entry under its old name."""
        for entries in self._earlier.values():
            if key in entries:
                return entries[key]
        self.unrecorded.append(self.label + part)
        raise Undecided("the record holds no reply to this request")
