"""The bottom lines: the selection, what just happened, and the keys."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

from ..canvas.canvas import Canvas, fit
from ..canvas.shades import bar
from ..engine.progress import Progress
from ..engine.recording.cells import line_words
from ..engine.recording.labels import label
from ..engine.recording.timeline import PlainLine
from ..engine.text import exact, number
from ..views.sampling.samples import SamplesPanel, samples_now
from ..views.step.source import PLAIN_MARK, SourcePanel
from ..widgets.panel import Key
from ..widgets.scene import Scene
from ..widgets.wording import gradient_spans
from .commands import every_command
from .prompt import TextRequest
from .session import ScreenSession

SELECTION_KEYS = "m made · g grad final · y why · Y copy"
HINT = "Arrows or a click select any number."
ENTER_HINT = " Enter opens it, and Backspace comes back."
WELCOME = (
    "New here? t starts the tour. Or: Z Z shows the whole model, s steps, S goes back, space plays."
)


def draw_strip(canvas: Canvas, session: ScreenSession, scene: Scene) -> None:
    """The selection's exact numbers or, with none, how training is going."""
    panel, moment = session.panel, scene.moment
    enter = f"enter {panel.enter_does}" if panel.enter_does and not panel.muted else ""
    is_free = not (session.selection.in_panel and panel.held)
    if is_free and session.changed:
        x = canvas.put(1, 0, f"{PurePath(session.changed[0]).name} has changed. ", "data bold")
        canvas.spans(x, 0, ("R", "accent bold"), (" runs it again, and keeps your place.", ""))
    elif is_free and (fault := _fault_to_mention(session, scene)):
        canvas.put(1, 0, fit(fault, canvas.width - 2), "bad")
    elif session.selection.in_panel and panel.detail:
        _keys_if_room(canvas, canvas.put(1, 0, panel.detail), enter, "Y copy")
    elif session.selection.in_panel and panel.node is not None:
        value = moment.value(panel.node)
        x = canvas.spans(
            1,
            0,
            (label(scene.episode, panel.node), "bold"),
            (" not computed yet", "dim") if value is None else (f" = {exact(value)}", "data"),
            ("  grad ", "dim"),
            *gradient_spans(moment, panel.node, brief=canvas.width < 110),
        )
        _keys_if_room(canvas, x, enter, SELECTION_KEYS)
    elif at := _plain_line_to_mention(session, scene):
        words = "makes the whole script run" if at.is_whole else "runs"
        x = canvas.put(1, 0, f"{PLAIN_MARK} {line_words(at.file, at.line)} ", "data")
        text = f"{words} as plain Python, because {at.reason}"
        more = len(scene.run.uncompiled) > 1 or x + len(text) >= canvas.width
        end = canvas.right(canvas.width - 1, 0, " :uncompiled" * more, "accent")
        canvas.put(x, 0, fit(text, end - x), "dim")
    elif session.untouched and (scene.run.warning or moment.key == (0, 0, 1)):
        text = WELCOME if len(WELCOME) < canvas.width else WELCOME.partition(", S")[0] + "."
        canvas.put(1, 0, scene.run.warning or text, "good")
    elif any(isinstance(shown, SamplesPanel) for shown, _ in session.layout):
        canvas.put(1, 0, HINT + ENTER_HINT * (not panel.muted), "dim")
    else:
        x = 1
        if not scene.episode.is_sample:
            x = canvas.spans(x, 0, ("loss ", "dim"), (number(moment.loss).ljust(7), "data"))
        title, samples = samples_now(scene, max(4, canvas.width // 10))
        if samples:
            texts = [text or "∅" for text in samples][:: -1 if scene.episode.is_sample else 1]
            canvas.spans(x, 0, (f"{title} ", "dim"), ("  ".join(texts), "good"))


def _plain_line_to_mention(session: ScreenSession, scene: Scene) -> PlainLine | None:
    """The one that is picked in the source or, until a key is pressed, the first."""
    found, panel = scene.run.uncompiled, session.panel
    if isinstance(panel, SourcePanel) and panel.held and scene.frame:
        here = scene.frame.site.file, panel.line
        return next((at for at in found if (at.file, at.line) == here), None)
    return found[0] if found and _is_news(session, found[0]) else None


def _fault_to_mention(session: ScreenSession, scene: Scene) -> str:
    """A script may fail far ahead of the cursor."""
    run = scene.run
    if not run.invocation or run.num_samples is None or scene.moment.fault:
        return ""

    def find(progress: Progress) -> str:
        last = run.episode(run.last_index(progress), progress)
        if not (last and last.fault):
            return ""
        kind = "sample" if last.is_sample else "iteration"
        return f"The script fails in {kind} {last.number:,} (:goto end): {last.fault.message}"

    text, is_fresh, _ = scene.later("last fault", run, find)
    return text if text and is_fresh and _is_news(session, (run.invocation, text)) else ""


def _is_news(session: ScreenSession, fact: object) -> bool:
    session.news.add(fact)
    return fact not in session.heard


def _keys_if_room(canvas: Canvas, x: int, *hints: str) -> None:
    text = " · ".join(filter(None, hints))
    if x + len(text) + 4 < canvas.width:
        canvas.right(canvas.width - 1, 0, text, "dim")


def draw_narration(canvas: Canvas, session: ScreenSession) -> None:
    meter, scene = session.queue.meter, session.opened
    if session.prompt:
        _draw_suggestions(canvas, session.prompt)
    elif meter and time.monotonic() - meter.began > 0.1:
        _, done, total = meter.report
        x = canvas.put(0, 0, bar(done / total, 20) + " " if total else "", "accent on:raised")
        canvas.spans(x, 0, (f" {meter}…", "bold"), ("  ctrl+c stops", "dim"))
    elif session.message[0]:
        canvas.paragraph(0, *session.message)
    elif scene and scene.moment.fault:
        canvas.paragraph(
            0, f"Fault: {scene.moment.fault.message}. S walks back from here.", "bad bold"
        )
    elif session.card and session.card.state.quiet:
        canvas.paragraph(0, "This event's explanation would give the answer away. e shows it.")
    elif scene and canvas.height and (not session.card or session.card.state.page.narrate):
        from ..engine.explain import explain

        canvas.paragraph(0, explain(scene.moment, scene.grain).line, "")


def _draw_suggestions(canvas: Canvas, prompt: TextRequest) -> None:
    y = canvas.height - 1
    word, found = prompt.completions()
    known = every_command().get(prompt.text.split(" ")[0]) if prompt.label == ":" else None
    if found and found != [word] and (word or not known):
        canvas.spans(0, y, ("tab ", "accent"), ("  ".join(found[:40]), "dim"))
    elif known:
        canvas.spans(0, y, (known[0], "accent"), (f"  {known[1]}", "dim"))


def draw_footer(
    canvas: Canvas, session: ScreenSession, keys: list[Key[Any]], do: Callable[[Key[Any]], None]
) -> None:
    if session.prompt:
        canvas.put(1, 0, session.prompt.label, "accent bold")
    else:
        x, keys = 0, [key for key in keys if key.footer and key.offered(session.opened)]
        if session.opened and session.scene.timeline.prompt is not None and not session.card:
            x = canvas.spans(x, 0, (" esc", "accent bold"), (" leaves the prompt ", "dim"))
        if session.player.playing:
            x = canvas.put(x, 0, f" ▶ {session.player.speed} ", "good bold reverse")
            x = canvas.spans(x, 0, (" + -", "accent bold"), (" speed ", "dim"))
            keys = [
                replace(key, name="pause", footer=-1) if key.name == "play" else key for key in keys
            ]
        for key in _that_fit(keys, canvas.width - x):
            start = x
            x = canvas.spans(x, 0, (f" {key.keys[0]}", "accent bold"), (f" {key.name} ", "dim"))
            canvas.button(start, 0, x - start, partial(do, key))
    canvas.restyle(0, 0, canvas.width, "on:raised")


def _that_fit(keys: list[Key[Any]], room: int) -> list[Key[Any]]:
    kept = set()
    for key in sorted(keys, key=lambda key: key.footer):
        room -= len(key.keys[0]) + len(key.name) + 3
        if room < 1:
            break
        kept.add(id(key))
    return [key for key in keys if id(key) in kept]
