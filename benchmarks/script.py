"""A user's script under the debugger, beside the same script by itself."""

import re
import shutil
import subprocess
import sys

from .measure import PROGRAM, against, seconds


def unrecorded(controller):
    """The cost of 200 more iterations, so that start-up and the recorded ones cancel out."""

    def run(*command):
        options = {"cwd": controller.folder, "env": controller.env, "stdout": subprocess.DEVNULL}
        return seconds(lambda: subprocess.run(command, check=True, **options))

    shutil.copy(controller.data, controller.folder / "input.txt")
    run(PROGRAM, "new", "model.py")
    source, ours, theirs = (controller.folder / "model.py").read_text(), [], []
    for steps in 20, 220:
        name = f"model{steps}.py"
        shorter = re.sub(r"(num_steps: int = )\d+", rf"\g<1>{steps}", source)
        (controller.folder / name).write_text(
            re.sub(r"(num_samples: int = )\d+", r"\g<1>0", shorter)
        )
        ours.append(run(PROGRAM, "batch", "--script", name, "-x", f"goto {steps}"))
        theirs.append(run(sys.executable, name))
    each = [(long - short) / 200 for short, long in (ours, theirs)]
    against("A script's iteration, unrecorded", *each, "alone", 0.5)
