"""Every key, view and command on other models, and how costs grow with the job."""

import random
import subprocess
import sys
import time

from microgpt_tui import open_run

from .measure import PROGRAM, median, row, seconds, shown, slow
from .screen import READY, app, times_of

# A child's peak memory starts from its parent's, so a small parent stands between.
PEAK = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2][2])"
COMMANDS = [
    "goto 20 backward end",
    "print wte[4][0].grad",
    "why wte[4][0].grad",
    "gradcheck wpe[0][0]",
    "samples 5",
    "set wte[4][0] = 1",
    "undo",
    "save! {folder}/moment.json",
    "export! {folder}/weights.safetensors",
    "export! {folder}/screen.svg",
]


def _lines(bench, name, alphabet, longest, count=3000):
    rng, path = random.Random(0), bench.folder / name
    lengths = (rng.randint(longest // 2, longest) for _ in range(count))
    path.write_text("\n".join("".join(rng.choices(alphabet, k=k)) for k in lengths), "utf-8")
    return path


def models(bench):
    chinese = [chr(0x4E00 + i) for i in range(800)]
    cases = {
        "default": (bench.data, {}),
        "2 layers of 32": (bench.data, {"n_layer": 2, "n_embd": 32}),
        "4 layers of 64": (bench.data, {"n_layer": 4, "n_embd": 64}),
        "block_size 96": (
            _lines(bench, "long.txt", "abcdefghij klmno", 110),
            {"block_size": 96},
        ),
        "800 characters": (_lines(bench, "chinese.txt", chinese, 12), {}),
        "100,000 steps": (bench.data, {"num_steps": 100_000}),
    }
    row(
        "Model",
        "Start",
        "Keys in all views, median",
        "95%",
        "Slowest view",
        "Jump",
        "Slowest command",
    )
    row(*["---"] * 7)
    with app(bench) as terminal:  # once untimed, to fill the caches
        terminal.wait_for(READY)
    for name, (data, settings) in cases.items():
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
        began = time.perf_counter()
        with app(bench._replace(data=data), *flags) as terminal:
            terminal.wait_for(READY)
            start = time.perf_counter() - began
            terminal.command("goto end").wait_for("sample 20/20", limit=600)
            terminal.command("goto 20 backward 9000").wait_for("9,000/")
            by_view = {}
            for digit in "0123456789":
                terminal.press(digit).settle(0.5, limit=120)
                by_view[digit] = times_of(terminal, [*"sssssnnnSS", "down", "right", "down", "up"])
        times = [took for view in by_view.values() for took in view]
        worst = max(by_view, key=lambda digit: median(by_view[digit]))
        with open_run(data=data, **settings) as run:
            run.execute("goto end")
            jump = median(seconds(lambda i=i, run=run: run.goto(i)) for i in range(999, 0, -97))
            lines = [line.format(folder=bench.folder) for line in COMMANDS]
            took = {line: seconds(lambda line=line, run=run: run.execute(line)) for line in lines}
        slowest = max(took, key=took.get)
        view = f"{worst}: {shown(median(by_view[worst]))}"
        command = f"`{slowest.split()[0]}` {shown(took[slowest])}"
        row(
            name, shown(start), shown(median(times)), shown(slow(times)), view, shown(jump), command
        )


def growth(bench):
    tenfold = bench.folder / "tenfold.txt"
    tenfold.write_text((bench.data.read_text("utf-8").strip() + "\n") * 10, "utf-8")
    cases = {
        "default": [],
        "10× the data": ["--data", tenfold],
        "10× the steps": ["--num-steps", "10000"],
        "10× the parameters": ["--n-embd", "56"],
    }
    print()
    row("`microgpt-tui train`", "Whole process", "Peak memory")
    row(*["---"] * 3)
    for name, flags in cases.items():
        runs = [_train(bench, flags) for _ in range(3)]
        row(name, shown(median(took for took, _ in runs)), f"{runs[-1][1]:.0f} MB")


def _train(bench, flags):
    command, began = [PROGRAM, "train", "--data", bench.data, *flags], time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-S", "-c", PEAK, *command], env=bench.env)
    return time.perf_counter() - began, int(peak.split()[-1]) * 1024 / 1e6
