"""Finding what is wrong with a breakpoint when it is set, and not in the middle of a search."""

import ast

from ...errors import CommandError
from ...recording.episode import Phase
from ..command import did_you_mean
from ..debugger import Debugger
from ..expressions import read
from ..expressions.events import EventScope
from ..expressions.interpreter import Interpreter
from ..expressions.names import KnownNames
from ..expressions.phase_events import PhaseEvents
from ..expressions.syntax import Expression, names_in
from ..expressions.values import Value
from .kinds import ANYWHERE
from .locations import BreakLocation


class _EmptyScope(EventScope):
    """Every name exists, and none has a value."""

    def name(self, name: str) -> Value:
        super().name(name)
        return None

    def texts(self, name: str) -> None:
        return None


def validate(
    debugger: Debugger, expression: Expression, as_truth: bool, place: BreakLocation = ANYWHERE
) -> str:
    """Try an expression out. Raises what is wrong everywhere, and returns what is wrong here."""
    known = debugger.names
    _check_words(debugger, expression)
    scope = _trial(known, place) or _EmptyScope.at(debugger.moment, known)
    read(expression, scope, as_truth)
    scope.strict = True
    for part in expression.parts:
        is_fixed_item = isinstance(part, ast.Subscript) and _is_fixed(part, scope)
        if is_fixed_item and not Interpreter(expression, scope).is_container(part):
            read(expression, scope, tree=part)
    try:
        read(expression, scope, as_truth)
    except CommandError as error:
        return str(error)
    return ""


def _trial(known: KnownNames, place: BreakLocation) -> EventScope | None:
    """The last event that it applies to in a phase: most names have a value by then."""
    for episode in known.episodes():
        for phase in PhaseEvents.of(episode):
            if len(events := place.events(phase, every=True)):
                return EventScope(
                    phase, events[-1:], known, place.frames(episode.trace), ahead=True
                )
    return None


def _is_fixed(part: ast.expr, scope: EventScope) -> bool:
    """It names only parameters, which have the same shapes all through the run."""
    return all(name == "BOS" or (name,) in scope.paths for name in names_in(part))


def _check_words(debugger: Debugger, expression: Expression) -> None:
    """Refuse to wait for a phase, an operation or a token that can never come."""
    possible = {"phase": [str(phase) for phase in Phase]}
    if debugger.names.complete and (vocabulary := debugger.run.vocabulary):
        possible["op"] = [*debugger.moment.episode.graph.op_names[2:], "adam", "draw"]
        possible["token"] = [*vocabulary.chars, "BOS"]
    for part in expression.parts:
        match part:
            case ast.Compare(ast.Name(name), [ast.Eq() | ast.NotEq()], [ast.Constant(str(word))]):
                if word not in possible.get(name, [word]):
                    nearest = did_you_mean(word.lower(), possible[name])
                    message = f"{name} is never {word!r:.40}{nearest}"
                    raise expression.error(part.comparators[0], message)
