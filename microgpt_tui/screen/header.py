"""The two top lines: where we are, and the views."""

from functools import partial

from ..canvas.canvas import Canvas, Span, fit, width_of
from ..engine.analysis.grains import Grain
from ..engine.recording.episode import Phase
from ..engine.text import counted
from ..views import VIEWS
from ..widgets.scene import Scene
from ..widgets.weights_follower import weights_name
from .popups.findings import badge, list_findings
from .session import ScreenSession

SHORT_NAMES = {"attention": "attn", "sampling": "sample"}


def draw_header(canvas: Canvas, session: ScreenSession) -> None:
    scene, wide = session.opened, canvas.width >= 120
    in_prompt = bool(scene and scene.timeline.prompt is not None)
    room = 0 if in_prompt and not wide else canvas.width // 5
    x = canvas.put(1, 0, fit(session.title, min(width_of(session.title), room)), "bold")
    x = canvas.put(x, 0, "*" * bool(session.changed), "data bold")
    if scene:
        moment = scene.moment
        count = f"{moment.event:,}/{moment.events:,}"
        right = canvas.right(canvas.width - 1, 0, count.rjust(2 * len(f"{moment.events:,}") + 1))
        phases = [
            phase for phase in Phase if phase is not Phase.SAMPLE or scene.run.num_samples != 0
        ]
        for phase in reversed(Phase if in_prompt else phases) if wide else [moment.phase]:
            name = _phase_name(scene, phase)
            if phase is moment.phase:
                right = canvas.right(right - 1, 0, f" {name.upper()} ", f"{phase} bold reverse")
            else:
                right = canvas.right(right - 1, 0, f" {name} ", "dim")
            place = "sample 1" if phase is Phase.SAMPLE else f"{scene.iteration} {phase}"
            canvas.button(right, 0, len(name) + 2, partial(session.visit, place))
            if wide and phase is not Phase.FORWARD:
                right = canvas.right(right - 1, 0, "›", "faint")
        if found := not session.tour and badge(scene):
            right = canvas.right(right - 1, 0, *found)
            canvas.button(right, 0, len(found[0]), partial(list_findings, session))
        left = canvas.part(0, 0, right - 1)
        x = left.spans(x, 0, (" · " * (x > 1), "dim"), *_episode_name(scene))
        if scene.episode.tokens or scene.episode.doc:
            _draw_tokens(left.part(left.put(x, 0, " · ", "dim"), 0), scene)
    canvas.restyle(0, 0, canvas.width, "on:raised")


def _phase_name(scene: Scene, phase: Phase) -> str:
    """An update is only called Adam's if the recording has Adam's two averages."""
    episode = scene.run_moment.episode
    is_adam = scene.run.settings is not None or episode.moments is not None
    return "update" if phase is Phase.ADAM and not is_adam else phase


def _episode_name(scene: Scene) -> list[Span]:
    episode, run = scene.episode, scene.run
    if scene.timeline.prompt is not None:
        weights = weights_name(scene.run_moment, scene.trained)
        spans = [("your prompt", "good bold"), (f" on {weights}", "dim")]
    else:
        total = run.num_samples if episode.is_sample else run.num_iterations
        spans = [
            ("sample " if episode.is_sample else "iteration ", "dim"),
            (str(episode.number), "bold"),
            (f"/{total}" if total else "", "dim"),
        ]
    return [*spans, (" ", ""), (" EDITED ", "data bold reverse")] if run.edits else spans


def _draw_tokens(canvas: Canvas, scene: Scene) -> None:
    """The document or the sample so far, with the token being read in brackets."""
    moment, episode = scene.moment, scene.episode
    tokens = episode.tokens[: len(moment.draws) + 1] if episode.is_sample else episode.tokens
    if not tokens:
        canvas.put(0, 0, episode.doc or "")
        return
    now = len(tokens) - 1 if episode.is_sample else moment.position
    texts = [scene.token(token) for token in tokens]
    gap = " " * (sum(map(width_of, texts)) + len(texts) + 2 <= canvas.width)
    texts = [
        f"[{text}]" if i == now else text if gap or text != "BOS" else "•"
        for i, text in enumerate(texts)
    ]
    first = 0
    while now and first < now and width_of(gap.join(texts[first : now + 3])) >= canvas.width:
        first += 1
    x = canvas.put(0, 0, "…" * (first > 0), "dim")
    for i, text in enumerate(texts[first:], first):
        read = now is None or i < now or moment.phase is Phase.BACKWARD
        style = f"{moment.phase} bold" if i == now else "" if read else "dim"
        x = canvas.put(x, 0, text, style) + len(gap)


def draw_tabs(canvas: Canvas, session: ScreenSession) -> None:
    x, wide = 0, canvas.width >= 110
    for digit, name in enumerate(VIEWS):
        start, title = x, (name if wide else SHORT_NAMES.get(name, name)).capitalize()
        if name == session.view_name:
            text = f" {digit} {title}" + " " * wide
            x = canvas.put(x, 0, text, "accent bold" + " reverse" * wide)
        else:
            title = title if canvas.width >= 80 else title[:3]
            key = " " if session.card and session.card.begins_reply(str(digit)) else digit
            x = canvas.spans(x, 0, (f" {key}{' ' * wide}", "accent"), (title + " " * wide, "dim"))
        canvas.button(start, 0, x - start, partial(session.show, name))
    scene, end = session.opened, canvas.width
    if scene:
        grains = list(Grain) if end - x >= 26 else [scene.grain] * (end - x >= 9)
        for grain in reversed(grains):
            style = "accent bold reverse" if grain is scene.grain else "dim"
            end = canvas.right(end, 0, f" {grain} ", style)
            canvas.button(end, 0, len(grain) + 2, partial(session.run, f"grain {grain}"))
        documents = scene.run.documents
        facts = f"{counted(len(documents), 'document')} · " if documents else ""
        facts += counted(scene.episode.parameters.count, "parameter")
        shown = (text for text in (facts, facts.rpartition("· ")[2]) if len(text) <= end - x - 4)
        canvas.right(end - 2, 0, next(shown, ""), "dim")
