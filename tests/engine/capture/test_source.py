import json
import shlex
from pathlib import Path

import pytest

from microgpt_tui.engine.capture.source import compile_script, read_source
from microgpt_tui.engine.check.check import check
from microgpt_tui.engine.errors import InputError
from microgpt_tui.engine.recording.cells import cell_of, line_of_cell

from ...support import run_cli

VALUE = """\
class Value:
    def __init__(self, data, kids=(), slopes=()):
        self.data, self.grad, self.kids, self.slopes = data, 0.0, kids, slopes
    def __mul__(self, other):
        return Value(self.data * other.data, (self, other), (other.data, self.data))
    def backward(self):
        self.grad = 1.0
        for node in self, self.kids[0]:
            for kid, slope in zip(node.kids, node.slopes):
                kid.grad += slope * node.grad
"""
TRAIN = """\
params = [Value(2.0), Value(3.0), Value(0.5)]
for step in range(3):
    loss = params[0] * params[1] * params[2]
    loss.backward()
    for p in params:
        p.data -= 0.1 * p.grad
        p.grad = 0.0
"""


def notebook(*cells):
    """Its first cell is Markdown."""
    code = [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]
    text = json.dumps({"cells": [{"cell_type": "markdown", "source": "# Notes"}, *code]})
    Path("my.ipynb").write_text(text, "utf-8-sig")
    return "my.ipynb"


@pytest.mark.parametrize(
    ("cell", "x"),
    [
        ("%matplotlib inline\n!pip install \\\n  things\npip install more\nlen?\nx = 1", 1),
        ("if True:\n    !ls\nx = !ls", []),
        ("%%time\nx = 2", 2),
        ("%time x = 3", 3),
        ("x = %timeit -n 1 4", 4),
        ("%%bash\nx=5", 0),
        ("!ls\nx = (7\n% 4\n!= 3)", False),
        ("!ls\nx = '''\n%s\n!'''", "\n%s\n!"),
        ("from __future__ import annotations\ndef f(a: Later): pass\nx = 6", 6),
        ("display(1)\nx = 7", 7),
    ],
)
def test_what_only_ipython_understands(folder, cell, x):
    exec(compile_script(notebook("x = 0", "", cell)), space := {})
    assert space["x"] == x


def test_a_cell_can_write_a_file(folder):
    exec(compile_script(notebook("%%writefile data.txt\nann\nbo")), {})
    assert Path("data.txt").read_text() == "ann\nbo\n"


def test_every_line_has_its_cell(folder):
    lines = read_source(script := notebook(VALUE, TRAIN)).splitlines()
    for cell, source in (2, VALUE), (3, TRAIN):
        for number, text in enumerate(source.splitlines(), 1):
            line = line_of_cell(script, cell, number)
            assert (lines[line - 1], cell_of(script, line)) == (text, (cell, number))
        assert line_of_cell(script, cell, number + 1) is None


def test_a_bad_notebook_gets_one_message(folder):
    with pytest.raises(InputError, match=r"my\.ipynb:cell 3:2: syntax error"):
        compile_script(notebook("x = 1", "y = 1\nz = = 2"))
    for text in "", "[]", '{"cells": [1]}':
        Path("my.ipynb").write_text(text)
        with pytest.raises(InputError, match="not a Jupyter notebook"):
            compile_script("my.ipynb")


def test_findings_and_moves_go_by_cell(folder):
    notebook(VALUE.replace("(other.data, self.data)", "(other.data, 5)"), TRAIN)
    [finding] = json.loads(run_cli("check", "my.ipynb", "--json").stdout)["findings"]
    assert (finding["kind"], finding["cell"], finding["line"]) == ("wrong-derivative", 2, 5)
    assert "cell 3:3" in run_cli("batch", "--script", *shlex.split(finding["command"])[2:]).stdout


def test_a_crash_goes_by_cell(folder):
    notebook("def f():\n    1 / 0", "f()")
    expected = "my.ipynb:cell 2:2: error: crash: ZeroDivisionError"
    said = run_cli("check", "my.ipynb").stdout
    assert said.startswith(expected) and "(called from cell 3:1)" in said


@pytest.mark.parametrize(
    ("source", "library"),
    [
        ("import numpy as np\nwhile True: np.ones(2)", "NumPy"),
        (
            "import numpy, tqdm\nfrom torch import nn\nclass M(nn.Module):\n def f(s, p): p.grad",
            "PyTorch",
        ),
        ("import jax.numpy as jnp, optax", "JAX"),
        ("from parts.model import net", "TensorFlow"),
        ("import numpy as np\n" + VALUE + "while True: Value(np.ones(2))", "NumPy"),
    ],
)
def test_an_array_port_is_refused(folder, source, library):
    Path("parts").mkdir()
    Path("parts/model.py").write_text("from .layers import net")
    Path("parts/layers.py").write_text("import tensorflow")
    Path("port.py").write_text(source)
    with pytest.raises(InputError, match=f"{library} arrays, and only scalar models"):
        check("port.py")


@pytest.mark.parametrize(
    "start", [VALUE, "from auto import *\n", "import sys; sys.path += ['lib']\nfrom far import *\n"]
)
def test_a_scalar_model_may_use_numpy(folder, start):
    Path("lib").mkdir()
    for module in "auto.py", "lib/far.py":
        Path(module).write_text(VALUE)
    Path("mine.py").write_text("import numpy\n" + start + TRAIN.replace("2.0", "numpy.sqrt(2)"))
    assert check("mine.py").status == 0
