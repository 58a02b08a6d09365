"""`solvi review`."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

from solvi_cli.cli import learning_options as learn
from solvi_cli.cli import listen_options as listen
from solvi_cli.cli import options as opt
from solvi_cli.cli.parameters import Option
from solvi_cli.errors import Exit, SolviError
from solvi_cli.features.memory.case import require_trusted
from solvi_cli.render.console import Output, say
from solvi_cli.render.review import show_counts
from solvi_cli.review.inbox import Filter, Inbox
from solvi_cli.review.questions import RecordedQuestions
from solvi_cli.review.worklist import Worklist
from solvi_cli.values.display import counted


def review(
    paths: opt.TracePaths = None,
    question: learn.Question = None,
    search: Annotated[
        str | None, Option(metavar="TEXT", help="Only the rows whose id or input has these words.")
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Also the answered decisions, to confirm or correct them.")
    ] = False,
    export: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write what waits as a table, for `solvi correct --from`."),
    ] = None,
    web: Annotated[bool, Option("--web", help="Serve the inbox, for a browser.")] = False,
    source: learn.Source = "human",
    by: learn.By = None,
    spec: opt.OtherSpec = None,
    since: opt.Since = None,
    until: opt.Until = None,
    as_json: opt.Json = False,
    host: listen.Host = "127.0.0.1",
    port: listen.Port = 8000,
    token_file: listen.TokenFile = None,
    allow_host: listen.AllowHost = None,
    proxy_header: listen.ProxyHeader = None,
    trusted_proxy: listen.TrustedProxy = None,
) -> Exit:
    """Step through the escalations and spot checks that have no correction yet.

    Each answer is recorded at once. Enter skips, u undoes, q stops, and ? says more.

    Example: solvi review traces.jsonl --by support
    """
    output = Output(as_json)
    traces = opt.traces_of(paths, since, until)
    require_trusted(source)
    if web and (question or search or everything or export):
        raise SolviError("--web takes none of --question, --search, --all and --export")
    with closing(Inbox(traces, RecordedQuestions(spec))) as inbox:
        if web:
            listen.require_serve_extra()
            from solvi_cli.server.pages.access import Proxy
            from solvi_cli.server.pages.routes import review_routes, serve_alone

            routes = review_routes(inbox, Proxy.of(proxy_header, trusted_proxy), source, by)
            serve_alone(
                routes, host, port, token_file, allow_host or [], partial(listen.announce, output)
            )
            return Exit.DECIDED
        items = Worklist(inbox, Filter(question, search=search), everything)
        if export is None:
            _step_through(items, inbox, source, by, output)
        else:
            from solvi_cli.review import table

            with inbox.open():
                reasons = table.export(items.rest(), export, traces)
            kinds = {
                "escalated": reasons["escalated"] + reasons["outage"],
                "spot_checks": reasons["spot check"],
            }
            show_counts({"exported": reasons.total(), **kinds}, output)
    return Exit.DECIDED


def _step_through(
    items: Worklist, inbox: Inbox, source: str, by: str | None, output: Output
) -> None:
    from solvi_cli.cli.review_prompt import Dialogue

    dialogue = Dialogue(inbox, source, by)
    is_at_end = dialogue.run(items.taken_by(dialogue.reviewer))
    dialogue.reveal()
    with inbox.open():
        dialogue.counts["left"] += 0 if is_at_end else items.count_rest()
        if holders := inbox.holders(besides=dialogue.reviewer):
            names = ", ".join(sorted({*holders.values()}))
            say(f"{counted(len(holders), 'row')} open elsewhere, with {names}")
    show_counts(dialogue.counts, output)
