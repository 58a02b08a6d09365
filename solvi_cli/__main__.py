"""The `solvi` command's entry, and the one place where errors become exit codes."""

import gc
import os
import signal
import sys
import time

from solvi_cli.errors import PipeClosed, SolviError
from solvi_cli.watchdog import STOP_SIGNALS, Watchdog

_CRASHED = 70
_GATES = ("check", "test", "replay", "diff", "evaluate", "monitor")
# These run none of a spec's code, or take their own time to shut down.
_UNWATCHED = ("--help", "--version", "init", "schema", "verify", "review", "serve", "mcp")
_ECHO_SECONDS = 0.2


def main() -> None:
    gc.disable()  # start-up makes many objects and no garbage; cli.app turns it on again
    gc.set_threshold(50_000)  # by default, rows that wait are searched for cycles again and again
    command = sys.argv[1] if sys.argv[1:] else "--help"
    watchdog = None
    if command not in _UNWATCHED:
        # With --jobs, parts run in workers, and those are this process's children.
        has_workers = any(word.startswith(("--jobs", "-j")) for word in sys.argv)
        is_gate = command in _GATES or any(word.startswith("--expect") for word in sys.argv)
        watchdog = Watchdog(supervises=is_gate or not has_workers)
    _interrupt_on_stop_signals()
    try:
        from solvi_cli.cli.app import run

        run(sys.argv[1:])
    except SystemExit as end:
        code = end.code
    except SolviError as error:
        code = _report(str(error), error.exit_code)
    except PipeClosed:
        code = 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    except Exception as error:
        if os.environ.get("SOLVI_DEBUG"):
            raise
        if isinstance(error, OSError):
            code = _report(f"{error.filename or 'a file'}: {error.strerror}", _code_of(error))
        else:
            code = _report(f"a bug in solvi: {error!r}; SOLVI_DEBUG=1 shows where", _CRASHED)
    gc.freeze()  # so that exit does not search every object for cycles
    if watchdog:
        watchdog.finish(code if isinstance(code, int) else int(code is not None))
    sys.exit(code)


def _interrupt_on_stop_signals() -> None:
    last = -_ECHO_SECONDS

    def interrupt(*_: object) -> None:
        nonlocal last
        # A signal to the whole process group also comes a second time, by way of the watchdog.
        if time.monotonic() - last >= _ECHO_SECONDS:
            last = time.monotonic()
            raise KeyboardInterrupt

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    heeded = [n for n in STOP_SIGNALS if signal.getsignal(n) != signal.SIG_IGN]  # as under nohup
    before = {number: signal.signal(number, interrupt) for number in heeded}
    os.register_at_fork(after_in_child=restore)


def _code_of(error: OSError) -> int:
    """A wrong path is the user's to mend; anything else is the disk's."""
    wrong = FileNotFoundError | PermissionError | IsADirectoryError | NotADirectoryError
    return 2 if isinstance(error, wrong) else 4


def _report(message: str, code: int) -> int:
    from solvi_cli.cli.app import report_failure

    report_failure(message)
    return int(code)


if __name__ == "__main__":
    main()
