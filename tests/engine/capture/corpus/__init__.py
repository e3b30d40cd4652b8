"""Scripts in the styles that people write, put together from parts and edited by substitution."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

from microgpt_tui.engine.model.settings import Settings

from ....support import TREES

SMALL = {"n_embd": 4, "n_head": 2, "block_size": 5, "num_steps": 5, "num_samples": 2}
WORDS = Path(__file__).with_name("words.txt")
"""Few letters make a small model, which is quick to record."""
IMPORTS = "import math\nimport random\n\n"


def part(name):
    return Path(__file__).with_name(f"{name}.txt").read_text("utf-8")


def edited(text, edits):
    """`edits` maps each piece of text to what replaces it."""
    for old, new in edits.items():
        assert old in text, old
        text = text.replace(old, new)
    return text


RESTYLED = {
    "tuples": {},
    "table": {
        "self._children, self._local_grads = children, local_grads": (
            "self._children, self._local_grads = set(children), {}\n"
            "        for child, slope in zip(children, local_grads):\n"
            "            self._local_grads[child] = self._local_grads.get(child, 0) + slope"
        ),
        "zip(self._children, self._local_grads)": "self._local_grads.items()",
    },
    "lambdas": {
        "= children, local_grads": "= children, [lambda g, d=d: d * g for d in local_grads]",
        "slope * self.grad": "slope(self.grad)",
    },
}
STYLES = [*RESTYLED, "closures"]


def value_class(style):
    body = part("closures") if style == "closures" else edited(part("tuples"), RESTYLED[style])
    return body + part("common")


def _in_main(body):
    options = "parser = argparse.ArgumentParser()\nparser.add_argument('--steps', type=int)\n"
    body = textwrap.indent(f"{options}num_steps = parser.parse_args().steps or 5\n{body}", "    ")
    return f"import argparse\n\ndef main():\n{body}\nif __name__ == '__main__':\n    main()\n"


def _in_class(body):
    body = re.sub(r"\b(state_dict|params)\b", r"self.\1", body)
    body = re.sub(r"(?m)^([mv]) =|\b([mv])\[i\]", lambda found: f"self.{found[0]}", body)
    return (
        f"class Trainer:\n    def fit(self):\n{textwrap.indent(body, ' ' * 8)}\nTrainer().fit()\n"
    )


SHAPES = {"top": str, "main": _in_main, "class": _in_class, "beside": str}


def write(folder, edits=None, style="tuples", shape="top", model="gpt", data=TREES, **settings):
    """Write script.py and its input.txt into a folder, and return the script's path."""
    chosen = Settings(**SMALL | settings)._asdict()
    header = "".join(f"{name} = {value!r}\n" for name, value in chosen.items())
    whole = edited(f"{value_class(style)}\0{part(model)}", edits or {})
    value, body = whole.split("\0")
    if shape == "beside":
        (folder / "engine.py").write_text(IMPORTS + value, "utf-8")
        value = "from engine import Value\n"
    script = folder / "script.py"
    script.write_text(f"{IMPORTS}{value}\n{header}\n{SHAPES[shape](body)}", "utf-8")
    (folder / "input.txt").write_bytes(Path(data).read_bytes())
    return script


def line_of(script, text):
    """The first line that holds some text."""
    lines = Path(script).read_text("utf-8").splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def run_alone(script, *arguments):
    """What the script prints when Python runs it."""
    command = [sys.executable, script, *map(str, arguments)]
    return subprocess.run(
        command, input="no", capture_output=True, encoding="utf-8", check=True
    ).stdout


def printed(output, what):
    """The losses or the samples in a script's output."""
    pattern = {"losses": r"loss (\S+)", "samples": r"sample \d+: (.*)"}[what]
    found = re.findall(pattern, output)
    return [float(loss) for loss in found] if what == "losses" else found
