"""Going to where a script parts from the original."""

from dataclasses import replace
from os.path import expanduser

from ...errors import CommandError, InputError
from ..command import Result, command, unquoted
from ..debugger import Debugger


@command("diff [FILE]", "go to the first number that differs from the original's, or from FILE's")
def diff(debugger: Debugger, text: str) -> Result:
    from ...diff.report import compare, described

    before = expanduser(unquoted(text)) or None
    effects = replace(debugger.launcher.effects, keep=None, changes=[])
    try:
        findings = compare(debugger.run, before, debugger.progress, effects)
    except InputError as error:
        raise CommandError(str(error)) from error
    fields, words = described(findings, debugger.run, before)
    if found := findings.difference:
        debugger.timeline = debugger.run
        debugger.move_to(found.moment)
        debugger.selected = found.node
    return Result(fields, words)
