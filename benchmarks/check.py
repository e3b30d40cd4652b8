"""How long `check` takes on a default-size script: `python benchmarks/check.py [DATA]`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "microgpt_tui"]

with tempfile.TemporaryDirectory() as folder:
    script = str(Path(folder, "mine.py"))
    subprocess.run([*COMMAND, "new", script], check=True, capture_output=True)
    for copies in 1, 1, 4:  # the first fills the caches
        began = time.perf_counter()
        words = [*COMMAND, "check", *[script] * copies, "--", *sys.argv[1:]]
        subprocess.run(words, check=True, capture_output=True)
        print(f"{copies} at once: {time.perf_counter() - began:.1f} s")
