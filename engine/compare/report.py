"""Results as words, as JSON and as CSV."""

import csv
import io
from typing import Any

from ..storage.table import as_text
from ..text import counted, number
from .results import Results, Standing
from .statistics import RISK, Judgement, PairedDifference

HEADINGS = "held-out", "difference", "interval", "verdict", "parameters", "time"
MOST_FAULTS = 3
"""Told in full, for each contender."""


def as_data(results: Results) -> dict[str, Any]:
    first = results.standings[0].label
    return {
        "runs": [
            {
                "label": each.label,
                "held_out": list(each.held_out),
                "mean": each.mean,
                "parameters": each.parameters,
                "seconds": each.seconds,
                "faults": [{"seed": seed + 1, "fault": why} for seed, why in each.faults.items()],
            }
            | ({"samples": list(each.samples)} if each.samples else {})
            for each in results.standings
        ],
        "pairs": [
            {"label": each.label, "against": first} | each.against_first._asdict()
            for each in results.standings
            if each.against_first
        ],
        "documents": results.documents,
        "letter_pairs": results.letter_pairs,
        "unfinished": results.unfinished,
        "notes": list(results.notes),
    }


def signed(value: float | None) -> str:
    if value is None:
        return ""
    return (f"{value:+.4f}" if abs(value) < 1000 else f"{value:+.1e}").replace("-", "−")


def cells(each: Standing) -> list[str]:
    """Under HEADINGS."""
    found, faults = each.against_first or PairedDifference(), len(each.faults)
    mean = "" if each.mean is None else signed(each.mean).lstrip("+")
    return [
        counted(faults, "fault") if faults else mean,
        signed(found.difference),
        "" if found.low is None else f"{signed(found.low)} to {signed(found.high)}",
        found.verdict if each.against_first else "baseline",
        f"{each.parameters:,}" if each.parameters else "",
        f"{each.seconds:.2f} s" if each.seconds else "",
    ]


def heading(results: Results) -> str:
    docs = counted(results.documents, "held-out document")
    return f"Mean loss of {counted(results.seeds, 'seed')} on {docs}; lower is better."


def in_words(results: Results, each: Standing) -> str:
    """One contender's verdict."""
    first, found = results.standings[0], each.against_first
    if found is None:
        return f"{each.label} is what the others are judged against."
    if found.verdict is not Judgement.UNCLEAR:
        return f"{each.label} is {found.verdict} than {first.label}."
    why = "luck could explain the difference, and more seeds may tell"
    if each.faults or first.faults:
        why = "there were faults, and neither won enough of the seeds"
    elif found.low is None:
        why = "a verdict needs two seeds that give different results"
    elif found.low == found.high:
        why = "they score exactly the same"
    return f"{each.label} against {first.label} is unclear: {why}."


def remarks(results: Results) -> list[str]:
    """What a reader must know beside the table."""
    lines = []
    for each in results.standings:
        faults = list(each.faults.items())
        lines += [f"{each.label}, seed {seed + 1}: {why}" for seed, why in faults[:MOST_FAULTS]]
        if len(faults) > MOST_FAULTS:
            lines.append(f"{each.label}: and {counted(len(faults) - MOST_FAULTS, 'more fault')}")
    return [*lines, *results.notes]


def to_beat(results: Results) -> list[str]:
    score = results.letter_pairs
    return [] if score is None else [f"Counting letter pairs scores {number(score, 5)}."]


def as_words(results: Results) -> str:
    standings = results.standings
    rows = [["", *HEADINGS], *([each.label, *cells(each)] for each in standings)]
    first, *widths = (max(map(len, column)) for column in zip(*rows))
    table = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
    lines = [heading(results), "", *table, "", *(in_words(results, s) for s in standings[1:])]
    lines += to_beat(results)
    if len(standings) > 1:
        together = " together" * (len(standings) > 2)
        lines.append(f"Seeds are paired, and intervals hold{together} {1 - RISK:.0%} of the time.")
    if results.unfinished:
        lines.append(f"Stopped early, with {counted(results.unfinished, 'run')} unfinished.")
    return "\n".join([*lines, *remarks(results)])


def as_csv(results: Results) -> bytes:
    """A row for each finished run."""
    text = io.StringIO()
    table = csv.writer(text)
    own = "label", "seed", "held_out", "parameters", "seconds", "fault"
    table.writerow([*own, "mean", *PairedDifference._fields])
    for each in results.standings:
        for seed, trial in each.trials.items():
            run = each.held_out[seed], trial.parameters, trial.seconds, as_text(trial.fault)
            verdict = each.against_first or [None] * len(PairedDifference._fields)
            table.writerow([as_text(each.label), seed + 1, *run, each.mean, *verdict])
    return text.getvalue().encode("utf-8-sig")
