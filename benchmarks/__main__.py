import argparse
import platform
import tempfile
from pathlib import Path

from . import compare, engine, overview, screen, script, wide
from .measure import Bench

GOALS = {
    "training": engine.training,
    "compare": compare.many_runs,
    "keys": screen.keys,
    "jumps": engine.jumps,
    "continue": engine.searches,
    "overview": overview.answers,
    "start": screen.start,
    "memory": screen.memory,
    "script": script.whole_runs,
    "debugging": script.debugging,
}
EXTRAS = {"wide": wide.models, "growth": wide.growth}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description="Prints Markdown tables.")
    parser.add_argument(
        "parts", nargs="*", help=f"of {', '.join(GOALS | EXTRAS)}; default: the goals"
    )
    parser.add_argument(
        "--data", type=Path, help="one document a line; default: the built-in names"
    )
    arguments = parser.parse_args()
    built_in = Path(__file__).parent.parent / "engine" / "data" / "given_names.txt"
    data = (arguments.data or built_in).resolve()
    print(f"Python {platform.python_version()}, {platform.machine()}, {data.name}\n")
    if not set(arguments.parts) & set(EXTRAS):
        print("| What | Ours | Peer | Goal | Met |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.parts or GOALS:
            (GOALS | EXTRAS)[part](Bench(data, Path(folder)))


main()
