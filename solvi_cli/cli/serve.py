"""`solvi serve`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Option

from solvi_cli.cli import listen_options as listen
from solvi_cli.cli import options as opt
from solvi_cli.cli import serve_options as served
from solvi_cli.cli.option_groups import Models, with_groups
from solvi_cli.errors import Exit, SolviError
from solvi_cli.models.governor import Governor
from solvi_cli.render.console import Output
from solvi_cli.server.options import DEFAULT_MAX_BODY, DEFAULT_MAX_QUEUE, HttpOptions

_OPERATION = "Operation"

WorkerCount = Annotated[
    int, Option(min=1, max=256, metavar="N", help="Use N processes.", rich_help_panel=_OPERATION)
]
ShadowSpec = Annotated[
    Path | None,
    Option(
        metavar="SPEC",
        help="Decide each row with this spec too, and count the flips.",
        rich_help_panel=_OPERATION,
    ),
]
ShadowMaxCost = Annotated[
    float | None,
    Option(min=0, metavar="X", help="The shadow's own budget.", rich_help_panel=_OPERATION),
]
NoRequestLog = Annotated[
    bool,
    Option("--no-request-log", help="Log no line for each request.", rich_help_panel=_OPERATION),
]


@with_groups
def serve(
    spec: opt.SpecPath = opt.DEFAULT_SPEC,
    trace: opt.TraceToWrite = opt.DEFAULT_TRACE,
    question: opt.Questions = None,
    as_json: opt.Json = False,
    host: listen.Host = "127.0.0.1",
    port: listen.Port = 8000,
    token_file: listen.TokenFile = None,
    allow_host: listen.AllowHost = None,
    proxy_header: listen.ProxyHeader = None,
    trusted_proxy: listen.TrustedProxy = None,
    allow: served.Allow = None,
    timeout: served.Timeout = served.DEFAULT_TIMEOUT,
    max_body: served.MaxBody = DEFAULT_MAX_BODY,
    max_queue: served.MaxQueue = DEFAULT_MAX_QUEUE,
    workers: WorkerCount = 1,
    shadow: ShadowSpec = None,
    shadow_max_cost: ShadowMaxCost = None,
    no_request_log: NoRequestLog = False,
    *,
    models: Models,
) -> Exit:
    """Decide rows over HTTP, until SIGTERM or Ctrl-C.

    Requests need a token: $SOLVI_TOKEN, or else one that is made and shown at start.

    Example: solvi serve spec.yaml --port 8000
    """
    output = Output(as_json)
    listen.require_serve_extra()
    from solvi_cli.server.listening import open_port, url_of
    from solvi_cli.server.logs import log
    from solvi_cli.server.pages.access import Proxy
    from solvi_cli.server.serving import Governors, Serving, Setup
    from solvi_cli.server.shadow import shadow_governor
    from solvi_cli.server.tokens import Tokens

    if shadow_max_cost is not None and shadow is None:
        raise SolviError("--shadow-max-cost goes with --shadow SPEC")
    options = served.spec_options(spec, trace, question, timeout, allow, models, [token_file])
    options = replace(options, processes=workers)
    http = HttpOptions(
        host=host,
        allow_hosts=allow_host or [],
        max_body=max_body,
        max_queue=max_queue,
        log_requests=not no_request_log,
        shadow=shadow and served.spec_file(shadow),
        shadow_max_cost=shadow_max_cost,
    )
    governor = Governor(models.max_requests, models.max_cost)
    governors = Governors(governor, shadow_governor(options, http, governor))
    tokens, proxy = Tokens(token_file), Proxy.of(proxy_header, trusted_proxy)
    with open_port(host, port) as listener, log:
        setup = Setup(options, http, tokens, listener, proxy)
        announce = partial(listen.announce, output, url_of(listener), tokens.made)
        if workers == 1:
            Serving(setup, governors).run(announce)
        else:
            from solvi_cli.server.workers import Workers

            Workers(workers, setup, governors).run(announce)
    return Exit.DECIDED
