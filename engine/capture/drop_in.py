"""`train --script`: the script in this very process, as `python SCRIPT` runs it, but compiled."""

import sys
from collections.abc import Callable, Sequence

from .ports import refuse_port
from .source import compile_script, read_source


def run_script(script: str, arguments: Sequence[str], tell: Callable[[str], None] | None) -> None:
    """Ends as the script does. `tell` hears of whatever has to run as plain Python."""
    compile_script(script)
    refuse_port(script)
    from .child.accelerator import Accelerator
    from .child.hooks import Host, own_traceback

    host = Host(lambda kind: Accelerator(kind, None, tell))
    try:
        host.run(script, read_source(script), arguments, lambda: None)
    except SystemExit:
        raise
    except BaseException as error:
        print("".join(own_traceback(error).format()), end="", file=sys.stderr)
        sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)
