"""The two top lines: where we are, and the views."""

from functools import partial
from typing import TYPE_CHECKING

from ..canvas.canvas import Canvas, Span, fit, width_of
from ..engine.recording.episode import Phase
from ..engine.text import counted
from ..views import VIEWS
from ..widgets.scene import Scene

if TYPE_CHECKING:
    from .controller import Controller


def draw_header(canvas: Canvas, controller: "Controller") -> None:
    scene, wide = controller.scene, canvas.width >= 120
    x = canvas.put(
        1, 0, fit(controller.title, min(width_of(controller.title), canvas.width // 5)), "bold"
    )
    if scene:
        moment = scene.moment
        count = f"{moment.event:,}/{moment.events:,}"
        right = canvas.right(canvas.width - 1, 0, count.rjust(2 * len(f"{moment.events:,}") + 1))
        for phase in reversed(Phase) if wide else [moment.phase]:
            if phase is moment.phase:
                right = canvas.right(right - 1, 0, f" {phase.upper()} ", f"{phase} bold reverse")
            else:
                right = canvas.right(right - 1, 0, f" {phase} ", "dim")
            canvas.on_click(right, 0, len(phase) + 2, 1, partial(_go_to_phase, controller, phase))
            if wide and phase is not Phase.FORWARD:
                right = canvas.right(right - 1, 0, "›", "faint")
        left = canvas.part(0, 0, right - 1)
        x = left.spans(x, 0, (" · ", "dim"), *_episode_name(scene, not controller.guide))
        if scene.episode.tokens or scene.episode.doc:
            _draw_tokens(left.part(left.put(x, 0, " · ", "dim"), 0), scene)
    canvas.restyle(0, 0, canvas.width, "on:raised")


def _go_to_phase(controller: "Controller", phase: Phase, x: int, y: int) -> None:
    if scene := controller.scene:
        controller.run(
            "goto sample 1" if phase is Phase.SAMPLE else f"goto {scene.iteration} {phase}"
        )


def _episode_name(scene: Scene, has_escape: bool) -> list[Span]:
    episode, timeline = scene.episode, scene.timeline
    if scene.run and timeline is not scene.run:
        return [("your prompt", "good bold"), (" (esc leaves)" * has_escape, "dim")]
    kind, total = (
        ("sample", timeline.num_samples)
        if episode.is_sample
        else ("iteration", timeline.num_iterations)
    )
    spans = [
        (f"{kind} ", "dim"),
        (str(episode.number), "bold"),
        (f"/{total}" if total else "", "dim"),
    ]
    if scene.run and scene.run.edits:
        spans += (" ", ""), (" EDITED ", "data bold reverse")
    return spans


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
    while (
        now is not None
        and width_of(gap.join(texts[first : now + 3])) >= canvas.width
        and first < now
    ):
        first += 1
    x = canvas.put(0, 0, "…" * (first > 0), "dim")
    for i, text in enumerate(texts[first:], first):
        read = now is None or i < now or moment.phase is Phase.BACKWARD
        x = canvas.put(
            x, 0, text, f"{moment.phase} bold" if i == now else "" if read else "dim"
        ) + len(gap)


def draw_tabs(canvas: Canvas, controller: "Controller") -> None:
    x, wide = 0, canvas.width >= 110
    for digit, name in enumerate(VIEWS):
        current = name == controller.view_name
        title = name.capitalize()
        if not wide and not current:
            title = {"attention": "Attn", "sampling": "Sample"}.get(name, title)[
                : 7 if canvas.width >= 80 else 3
            ]
        start = x
        if current:
            x = canvas.put(
                x,
                0,
                f" {digit} {title} " if wide else f" {digit} {title}",
                "accent bold" + " reverse" * wide,
            )
        else:
            key = " " if controller.guide and str(digit) in controller.guide.choice_keys else digit
            x = canvas.spans(x, 0, (f" {key}{' ' * wide}", "accent"), (title + " " * wide, "dim"))
        canvas.on_click(start, 0, x - start, 1, partial(_show, controller, name))
    scene, room = controller.scene, canvas.width - x - 3
    if scene and scene.run:
        job = scene.run.job
        facts = f"{counted(len(job.docs), 'document')} · {job.parameters.count:,} parameters"
        if len(facts) <= room:
            canvas.right(canvas.width - 1, 0, facts, "dim")


def _show(controller: "Controller", name: str, x: int, y: int) -> None:
    controller.show(name)
