"""Saying what the current event did, and why."""

from dataclasses import asdict

from ...explain import explain
from ..command import Result, command
from ..debugger import Debugger


@command("explain", "say what this event did and why, with its formula")
def explain_command(debugger: Debugger, text: str) -> Result:
    found = explain(debugger.moment, debugger.grain)
    lines = [found.line, *(f"    {line}" for line in found.formula), found.paragraph]
    return Result(asdict(found), "\n".join(lines))
