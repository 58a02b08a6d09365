"""Where a reply may be found without paying for it, and where one that was paid for is kept."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from msgspec.structs import replace

from solvi_cli.errors import Outage
from solvi_cli.models.billing import priced, unpriced
from solvi_cli.models.cache import Cache
from solvi_cli.models.cache_files import KEY_DIGITS
from solvi_cli.models.governor import Governor, governor_of_run
from solvi_cli.models.journal import current_journal
from solvi_cli.models.recording import Recording
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.settings import Price
from solvi_cli.values.jsontext import texts_in
from solvi_cli.values.secrets import Secrets, is_distinctive

_TEXTS = ("text", "refusal", "invalid")


class Store:
    """The journal of the row under way, if `--resume` could need one, and then the cache."""

    def __init__(
        self,
        cache: Cache | Recording | None,
        is_function: bool,
        governor: Governor,
        secrets: Mapping[str, str] | None = None,
        namesakes: int = 0,
        price: Price | None = None,
    ) -> None:
        """`namesakes` counts the earlier models of this name, as inner specs may have."""
        self.cache = cache
        self._is_function = is_function
        self._governor = governor
        self._secrets = secrets
        self._price = price
        self._suffix = f".{namesakes}" if namesakes else ""

    def get(self, request: Request) -> Reply | None:
        journal = current_journal.get()
        reply = journal.take(self._journal_key(request), self._is_function) if journal else None
        reply = reply or (self.cache.get(request) if self.cache else None)
        if reply and reply.outage is None:
            self._governor.count_cached(1)
        reply = reply and _with_secrets(priced(reply, self._price), self._secrets_in(request))
        return reply and reply.judged_by_length(request.most_output_tokens)

    def put(self, request: Request, reply: Reply) -> Reply:
        """Gives the reply that later runs will see."""
        secrets = self._secrets_in(request)
        reply = _with_stand_ins(unpriced(reply, self._price), secrets)
        if self.cache and reply.outage is None:
            with self._halting_if_the_disk_fails():
                reply = self.cache.put(request, reply)
        if reply.is_answer and (journal := current_journal.get()):
            with self._halting_if_the_disk_fails():
                journal.keep(self._journal_key(request), reply)
        return _with_secrets(priced(reply, self._price), secrets)

    def _journal_key(self, request: Request) -> str:
        return request.key[:KEY_DIGITS] + self._suffix

    def _secrets_in(self, request: Request) -> dict[str, str]:
        """Those that its prompt quotes, which the reply may repeat."""
        if not self._secrets:
            return {}
        prompt = "\n".join(texts_in(request.body.get("messages")))
        return {s: shown for s, shown in self._secrets.items() if s in prompt and is_distinctive(s)}

    @contextmanager
    def _halting_if_the_disk_fails(self) -> Iterator[None]:
        try:
            yield
        except Outage as error:
            governor_of_run(self._governor).halt(str(error))


def _with_stand_ins(reply: Reply, secrets: Mapping[str, str]) -> Reply:
    if not secrets:
        return reply
    texts = {name: getattr(reply, name) for name in _TEXTS}
    hidden = Secrets(secrets).hide(texts)
    # The log-probabilities would spell the secret out token by token.
    return reply if hidden == texts else replace(reply, **hidden, logprobs=None)


def _with_secrets(reply: Reply, secrets: Mapping[str, str]) -> Reply:
    for secret, shown in secrets.items():
        texts = {name: text for name in _TEXTS if (text := getattr(reply, name))}
        reply = replace(reply, **{name: t.replace(shown, secret) for name, t in texts.items()})
    return reply
