"""Answers about a whole run, each on a run that has only just been opened."""

from microgpt_tui.engine.debugger.debugger import Debugger
from microgpt_tui.engine.start import new_run

from .measure import median, row, seconds, shown

QUESTIONS = [
    "plot norm(wte.grad)",
    "plot update-ratios",
    "plot max(probs)",
    "plot logits[0].grad",
    "hits",
    "heads",
    "embeddings",
]


def answers(bench):
    def answer(question):
        debugger = Debugger(new_run(bench.data))
        for line in "break if loss > 3", "goto end":
            debugger.execute(line)
        return seconds(lambda: debugger.execute(question))

    for question in QUESTIONS:
        took = median(answer(question) for _ in range(3))
        row(f"`{question}`", shown(took), "", "≤ 1 s", took <= 1)
