"""Many runs at once: a table of verdicts, and their samples side by side."""

from collections.abc import Callable, Hashable
from functools import partial

import numpy as np

from ...canvas.canvas import Canvas, fit, width_of
from ...engine.compare.report import HEADINGS, cells, in_words, remarks
from ...engine.compare.results import Results, Standing
from ...engine.compare.statistics import Judgement, PairedDifference
from ...engine.debugger.experiments import EDITED
from ...engine.debugger.runs import ListedRun, complete, entries
from ...engine.text import counted, exact, number
from ...widgets.controls import Controls
from ...widgets.panel import Panel, scrolled
from ...widgets.scene import Scene

HUES = "data-", "data+", "grad+", "grad-"
"""Each has a ramp of shades, for its band."""
SINGLES = "text", "violet", "good", "data", "bad", "dim"
VERDICTS = {Judgement.BETTER: "good bold", Judgement.WORSE: "bad bold", Judgement.UNCLEAR: "data"}
WIDTHS = 10, 12, 20, 10, 12, 9
BY_IMPORTANCE = 0, 3, 1, 2, 4, 5
"""Columns stay in this order as the room shrinks."""
INVITATION = "To judge settings over 8 seeds, press i, or try :compare n_layer=1,2"


class RunsPanel(Panel):
    """`row` is a run, and `column` its seed. The other panels read what `prepare` finds."""

    title = "Runs"
    enter_does = "debugs it"
    from_top = True

    def __init__(self, leave: Callable[[], None]) -> None:
        super().__init__()
        self._leave = leave
        self.entries: list[ListedRun] = []
        self.results: Results | None = None
        self.key: Hashable = None
        self._status, self._is_running = "", False

    def prepare(self, scene: Scene) -> None:
        shelf, run, original = scene.runs, scene.run, scene.original
        study, kept = shelf.study, shelf.kept
        self._status = scene.later("study", study, study.finish).status if study else ""
        ended = scene.later("runs", (run, kept), partial(complete, shelf, run, original)).fresh
        trained = len(run.losses), len(original.losses), len(study.trials) if study else 0
        if self.key != (key := (study, kept, run, trained, ended)):
            self.key, (self.entries, self.results) = key, entries(shelf, run, original)
        self._is_running = bool(
            self.results and self.results.unfinished and study and not study.stopped
        )
        self.row.clamp(len(self.entries))

    def colour(self, index: int) -> str:
        if self.entries[index].seeds:
            return HUES[index % len(HUES)]
        return SINGLES[(len(self.entries) - 1 - index) % len(SINGLES)]

    @property
    def notes(self) -> list[str]:
        found = remarks(self.results) if self.results else []
        singles = (entry.standing for entry in self.entries if not entry.seeds)
        return found + [f"{each.label}: {why}" for each in singles for why in each.faults.values()]

    @property
    def height(self) -> int:
        """What it would like, with its border."""
        return len(self.entries) + 4 + min(3, len(self.notes))

    def enter(self, controller: Controls) -> None:
        controller.run(f"switch {self.row.index + 1} {self.column.index + 1}", self._leave)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        results, picked = self.results, self.entries[self.row.index]
        if results:
            docs = counted(results.documents, "held-out document")
            self.title += f" · mean loss of {counted(results.seeds, 'seed')} on {docs}"
        below = [(self._verdict(picked), "bold"), *((note, "bad") for note in self.notes)]
        below = below[: max(1, canvas.height - 1 - len(self.entries))]
        table = canvas.part(0, 0, height=canvas.height - len(below))
        self._draw_table(table)
        for y, (text, style) in enumerate(below, table.height):
            canvas.put(0, y, fit(text, canvas.width), style)
        seed, each = self.column.clamp(picked.seeds or 1), picked.standing
        self.detail = each.label
        if picked.seeds:
            loss = each.held_out[seed]
            outcome = each.faults.get(seed, "unfinished") if loss is None else exact(loss)
            self.detail += f", seed {seed + 1} of {picked.seeds}: held-out {outcome}"
        if results and results.unfinished:
            left = counted(results.unfinished, "run")
            stopped = f"{self._status or 'stopped'}: {left} unfinished"
            self.add_note(f"{left} to go · ctrl+c stops" if self._is_running else stopped)
        elif results and results.letter_pairs is not None:
            self.add_note(f"letter pairs score {number(results.letter_pairs, 5)}")
        self.add_note("← → seed" * (picked.seeds > 1))
        self.hint("enter", "debugs it")

    def _verdict(self, entry: ListedRun) -> str:
        if self._is_running:
            return "The verdicts come when every run has finished."
        if self.results and entry.seeds:
            return in_words(self.results, entry.standing)
        if sum(not each.seeds for each in self.entries) > 1:
            return "One seed proves nothing. :compare seeds=8 judges an edit over eight."
        return INVITATION

    def _draw_table(self, canvas: Canvas) -> None:
        widest = max(width_of(entry.standing.label) for entry in self.entries)
        left = 5 + min(widest, canvas.width * 2 // 5 if self.results else canvas.width - 24)
        columns: list[int] = []
        for column in BY_IMPORTANCE if self.results else ():
            if left + sum(WIDTHS[i] for i in [*columns, column]) <= canvas.width:
                columns = sorted([*columns, column])
        ends = dict(zip(columns, (left + np.cumsum([WIDTHS[i] for i in columns])).tolist()))
        for column, end in ends.items():
            canvas.right(end, 0, HEADINGS[column], "dim")
        gauge = canvas.part(max([left, *ends.values()]) + 3, 0)
        gauge = gauge.part(0, 0, min(gauge.width, 51))
        found = [each.against_first for each in self.results.standings] if self.results else []
        reach = max((max(-d.low, d.high) for d in found if d and d.low and d.high), default=0)
        if reach := reach * (gauge.width >= 17):
            gauge.put(gauge.width // 2 - 8, 0, "◂ better┊worse ▸", "dim")
        for i, y in self.rows(canvas, int(bool(columns)), len(self.entries)):
            each, seeds = self.entries[i].standing, self.entries[i].seeds
            label = fit(each.label, left - 5)
            canvas.spans(0, y, (f"{i + 1:2} ", "dim"), (f"━ {label}", self.colour(i)))
            if not seeds:
                here = "this run · " * (self.entries[i].make is None)
                canvas.put(left + 2, y, f"{here}one seed", "dim")
                continue
            texts, style = cells(each), _verdict_style(each)
            if self._is_running and i:  # a verdict that is watched until it tips isn't honest
                texts[HEADINGS.index("verdict")], style = "…", "dim"
            styles = "bad" if each.faults else "bold", style, "", style, "dim", "dim"
            for column, end in ends.items():
                canvas.right(end, y, texts[column], styles[column])
            if reach:
                _draw_interval(
                    gauge.part(0, y), each.against_first or PairedDifference(), reach, style
                )


def _verdict_style(each: Standing) -> str:
    return VERDICTS[each.against_first.verdict] if each.against_first else "dim"


def _draw_interval(canvas: Canvas, found: PairedDifference, reach: float, style: str) -> None:
    """Around a line at 0, which it must clear for a verdict."""
    zero = canvas.width // 2
    canvas.put(zero, 0, "┊", "dim")
    if found.difference is not None and found.low is not None and found.high is not None:
        low, middle, high = (
            zero + round(x / reach * (zero - 1)) for x in (found.low, found.difference, found.high)
        )
        canvas.put(low, 0, "├" + "─" * (high - low - 1) + "┤" * (high > low), style)
        canvas.put(middle, 0, "●", style)


class SideBySidePanel(Panel):
    title = "Samples · from each run's first seed"

    def __init__(self, runs: RunsPanel) -> None:
        super().__init__()
        self._runs = runs

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        found, picked = self._runs.entries, self._runs.row.index
        samples = [entry.standing.samples for entry in found]
        widest = max((width_of(text) for each in samples for text in each), default=0)
        across = max(1, min(len(found), (canvas.width + 1) // (min(max(8, widest), 24) + 1)))
        width, shown = (canvas.width + 1) // across, self.column.window(len(found), across, picked)
        lines = self.row.window(max(map(len, samples)), canvas.height - 1)
        for x, i in zip(range(0, canvas.width, width), shown):
            style, label = self._runs.colour(i), found[i].standing.label
            label = label if width_of(label) < width - 3 else _values(label)
            name = fit(f"{i + 1}: {label}", width - 1).rstrip()
            canvas.put(x, 0, name, f"{style} bold" + " reverse" * (i == picked))
            for y, text in enumerate(samples[i][lines.start : lines.stop], 1):
                canvas.put(x, y, fit(text or "(empty)", width - 1), style)
        self.note = scrolled(shown, len(found), "runs")


def _values(label: str) -> str:
    """`n_layer=2 n_embd=8` in less room; of an edited run, its last edit."""
    if EDITED in label:
        return label.rpartition(EDITED)[2]
    return " ".join(word.rpartition("=")[2] for word in label.split())
