"""The `solvi` command's entry, and the one place where errors become exit codes."""

import gc
import os
import signal
import sys
from typing import Any

from solvi_cli.errors import PipeClosed, SolviError

_CRASHED = 70


def main() -> None:
    gc.disable()  # start-up makes many objects and no garbage; cli.app turns it on again
    signal.signal(signal.SIGTERM, _interrupt)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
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
    gc.freeze()  # nor need exit search everything for cycles
    sys.exit(code)


def _interrupt(*_: Any) -> None:
    raise KeyboardInterrupt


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
