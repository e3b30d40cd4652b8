"""What the tests of files share."""

from pathlib import Path

from microgpt_tui.engine.debugger.snapshots import load, restore

VERSION_1 = Path(__file__).parent / "version1"
DOCS = ["ash", "=1+1", 'a,"b"', "\\é&lt;", "-2", "'x"]
SMALL = {"n_embd": 4, "n_head": 2, "block_size": 6, "num_steps": 8, "num_samples": 3}
BUSY = [
    "break 66 if iteration > 2",
    "break attn_weights",
    "watch wte[1][0].grad",
    "break if loss < 2",
    "delete 2",
    "continue",
    "disable 4",
    "goto 2 forward end",
    "set logits[1] = 2",
    "goto 3 adam end",
    "set wpe[0][1] = 0.5",
    "ablate head 0 1",
    "force a",
    "temperature 0.9",
    "goto 5 backward 300",
    "up",
    "print wte[1][1]",
]
"""Commands that leave something in every part of a saved moment."""


def reopened(path, *data):
    return restore(load(Path(path), *data))


def everything(debugger):
    run, moment = debugger.run, debugger.moment
    return {
        "where": debugger.execute("where").data,
        "numbers": moment.episode.graph.data.tolist(),
        "breakpoints": debugger.execute("breakpoints").data,
        "edits": run.edits,
        "view": (debugger.depth, debugger.selected, debugger.temperature),
        "samples": run.samples(),
        "losses": run.losses.tolist(),
        "original": debugger.original.samples(),
    }
