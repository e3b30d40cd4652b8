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
    from .child.hooks import Host, drop_our_frames

    host = Host(lambda kind: Accelerator(kind, None, tell))
    try:
        host.run(script, read_source(script), arguments, lambda: None)
    except SystemExit:
        raise
    except BaseException as error:
        drop_our_frames(error)
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)
