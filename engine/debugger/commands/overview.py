"""The whole run at a glance, and values kept in sight."""

import numpy as np

from ...arrays import Floats
from ...errors import CommandError
from ...text import counted, number
from ..breakpoints.hits import find_hits
from ..command import Result, command, usage_error, whole_number
from ..debugger import Debugger
from ..expressions import evaluate
from ..expressions.syntax import Expression
from ..pins import MOST_DISPLAYS, displayed
from ..series import READY_MADE, series, sparklines
from .breakpoints import numbered

SHOWN = 20
"""Hits in the text."""
SPARK_WIDTH = 40


@command(
    f"plot EXPR | {' | '.join(READY_MADE)}", "draw a value, or each matrix's, over the whole run"
)
def plot(debugger: Debugger, text: str) -> Result:
    if not text:
        raise usage_error("plot")
    found = series(debugger.run, text, debugger.progress)
    debugger.pins = debugger.pins._replace(plot=text)
    table = np.where(np.isnan(found.values), None, found.values)  # type: ignore[call-overload]
    data = {
        "iterations": found.iterations.tolist(),
        "values": (table if found.names else table[:, 0]).tolist(),
        "at": f"{found.phase} end",
    }
    width = max(map(len, found.names), default=0)
    lines = [f"{text}, where each of {counted(len(table), 'iteration')} is at `{found.phase} end`"]
    for name, values in zip(found.names or [""], found.values.T):
        lines.append(f"  {name:{width}}  {_summary(values)}")
    return Result(data | ({"names": list(found.names)} if found.names else {}), "\n".join(lines))


def _summary(values: Floats) -> str:
    """A bar for the mean of each stretch of the run, then the figures."""
    if not len(known := values[np.isfinite(values)]):
        return "no value"
    (bars,) = sparklines(values[:, None], SPARK_WIDTH)
    first, last, least, most = map(number, (known[0], known[-1], known.min(), known.max()))
    return f"{bars}  {first} → {last}, least {least}, most {most}"


@command("hits [N]", "count and list every stop of a breakpoint, or of all that are on")
def hits(debugger: Debugger, text: str) -> Result:
    points = [point for point in numbered(debugger, text) if text or point.enabled]
    if not points:
        raise CommandError("no breakpoint is on: set one first, such as `break if loss > 3`")
    found = find_hits(debugger.run, points, debugger.progress)
    debugger.pins = debugger.pins._replace(hits=tuple(point.number for point in points))
    listed = [
        {
            "sample" if hit.phase == "sample" else "iteration": hit.number,
            "phase": str(hit.phase),
            "event": hit.event,
            "breakpoints": [point.number for point in hit.breakpoints],
        }
        for hit in found.listed
    ]
    what = points[0].command if len(points) == 1 else counted(len(points), "breakpoint")
    within = f", in {counted(len(found.by_iteration), 'iteration')}" * bool(found.by_iteration)
    lines = [f"{what}: {counted(found.total, 'stop')}{within}"]
    lines += (f"  goto {hit.place}" for hit in found.listed[:SHOWN])
    lines += [f"  and {found.total - SHOWN:,} more"] * (found.total > SHOWN)
    return Result({"count": found.total, "hits": listed}, "\n".join(lines))


@command("display [EXPR]", "keep a value in sight as the cursor moves; alone, list them")
def display(debugger: Debugger, text: str) -> Result:
    pins = debugger.pins
    if text and (text := Expression(text).text) not in pins.displays:
        if len(pins.displays) >= MOST_DISPLAYS:
            raise CommandError(f"at most {MOST_DISPLAYS} can be displayed: undisplay one first")
        evaluate(debugger, text)
        debugger.pins = pins._replace(displays=(*pins.displays, text))
    result = _displays(debugger, routine=bool(text))
    if text:
        result.data["value"] = evaluate(debugger, text)
    return result


@command("undisplay [N|EXPR]", "stop displaying a value, or all of them")
def undisplay(debugger: Debugger, text: str) -> Result:
    displays = debugger.pins.displays
    if not displays:
        raise CommandError("nothing is displayed")
    if text and text not in displays:
        text = displays[whole_number(text, "the display", high=len(displays)) - 1]
    kept = tuple(other for other in displays if text and other != text)
    debugger.pins = debugger.pins._replace(displays=kept)
    return _displays(debugger, routine=True)


def _displays(debugger: Debugger, routine: bool) -> Result:
    shown = displayed(debugger, debugger.pins)
    lines = [f"{place}: {each.text}" for place, each in enumerate(shown, 1)]
    data = {"displays": [each._asdict() for each in shown]}
    return Result(data, "\n".join(lines) or "nothing is displayed", routine)
