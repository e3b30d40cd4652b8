"""Language models that share no names with microgpt, sound and with mistakes planted."""

from pathlib import Path

from ...capture.corpus import edited

WHOLE, CACHED, RNN = "whole_sequence", "remembering", "recurrent"
MASK = "            match = [m + (-1e9 if u > t else 0) for u, m in enumerate(match)]\n"
NO_MINUS = {"-chances[ids": "chances[ids"}
CLIMBS = {"speed[w] - 0.1": "speed[w] + 0.1"}
SAMPLING = "for _ in range(3):\n    letter"
GUARDED = "max(self.value, 1e-9)"
RELOAD = "for table in tables:\n    table[:] = [[Scalar(w.value) for w in row] for row in table]\n"


def write(folder, model, edits):
    parts = [Path(__file__).with_name(f"{name}.txt").read_text() for name in ("scalar", model)]
    (folder / "script.py").write_text(edited("".join(parts), edits))
    return str(folder / "script.py")


SOUND = {
    "whole sequence": (WHOLE, {}),
    "cached": (CACHED, {}),
    "recurrent, and long": (RNN, {"4, 4\n": "4, 80\n"}),
    "likelihood climbed": (CACHED, NO_MINUS | CLIMBS),
    "output starts at zero": (
        CACHED,
        {"tables = [": "read_out = [[Scalar(0.0) for _ in row] for row in read_out]\ntables = ["},
    ),
    "logarithm guarded": (
        CACHED,
        {"log(self.value)": f"log({GUARDED})", "1 / self.value": f"1 / {GUARDED}"},
    ),
    "reloaded for sampling": (
        CACHED,
        {SAMPLING: RELOAD + SAMPLING},
    ),
    "labels smoothed": (
        WHOLE,
        {"- scores[answer]": "- 0.9 * scores[answer] - 0.1 * sum(scores) / len(scores)"},
    ),
}
TARGETS_UNKNOWN = "recurrent, and long", "labels smoothed"
MISTAKES = {
    # name: (model, edits, kind, text of the line to change)
    "no mask": (WHOLE, {MASK: ""}, "sees-future", "match = "),
    "mask off by one": (WHOLE, {"u > t": "u > t + 1"}, "sees-future", "u > t + 1"),
    "targets not shifted": (WHOLE, {"ids[1:]": "ids[:-1]"}, "wrong-target", "wanted = "),
    "target behind": (CACHED, {"ids[place + 1]": "ids[place - 1]"}, "wrong-target", "place - 1"),
    "no minus": (CACHED, NO_MINUS, "wrong-loss", "costs.append"),
    "no logarithm": (CACHED, {"1]].log()": "1]]"}, "wrong-loss", "costs.append"),
    "softmax twice": (
        WHOLE,
        {"surprise(row, a": "surprise(normalise(row), a"},
        "softmax-twice",
        "cost = ",
    ),
    "uphill": (CACHED, CLIMBS, "uphill", "w.value += "),
    "cleared too late": (
        WHOLE,
        {"optimiser.step()": "optimiser.clear()  # again\n        optimiser.step()"},
        "discarded-gradient",
        "# again",
    ),
    "never cleared": (WHOLE, {"        optimiser.clear()\n": ""}, "stale-gradient", "w.value -="),
    "correction stored": (
        WHOLE,
        {
            "/ (1 - 0.9 ** self.count) ": "",
            "size = (": "self.mean[i] /= 1 - 0.9 ** self.count\n            size = (",
        },
        "optimizer-state",
        "self.mean[i] /=",
    ),
    "listed twice": (
        CACHED,
        {"tables = [": "read_out = letters\ntables = ["},
        "updated-twice",
        "everything = ",
    ),
    "one bias": (
        WHOLE,
        {"[Scalar(0.0) for _ in range(outputs)]": "[Scalar(0.0)] * outputs"},
        "aliased-weights",
        "* outputs",
    ),
    "all equal": (RNN, {"rng.gauss(0, 0.2)": "0.1"}, "bad-start", "Scalar(0.1)"),
    "too large": (CACHED, {"gauss(0, 0.2)": "gauss(0, 1.5)"}, "bad-start", "gauss"),
    "one memory": (CACHED, {"[[] for _ in blocks]": "[[]] * 2"}, "shared-cache", "[[]] * 2"),
    "memory kept in training": (
        CACHED,
        {"    memories = [[] for _ in blocks]\n": ""},
        "stale-cache",
        "ids = encode",
    ),
    "memory kept in sampling": (
        CACHED,
        {"letter, memories = 0, [[], []]": "letter = 0"},
        "stale-cache",
        "letter = 0",
    ),
    "dropout left on": (WHOLE, {"    net.is_learning = False\n": ""}, "noisy-sampling", "2.0 *"),
    "built again": (
        CACHED,
        {SAMPLING: "letters, places, read_out, blocks = build()  # again\n" + SAMPLING}
        | {"read_out": "final"},
        "untrained-sampling",
        "# again",
    ),
    "reflected division": (
        RNN,
        {"that * self ** -1": "self * that ** -1  # as it was"},
        "wrong-value",
        "# as it was",
    ),
    "closure's slope": (RNN, {"1 - t * t": "1 - t"}, "wrong-derivative", "steepness = "),
    "closure ignores its gradient": (
        RNN,
        {"1 / self.value * result.gradient": "1 / self.value"},
        "wrong-derivative",
        "+= 1 / self.value",
    ),
}
