"""A copy of the model as one short file with no dependencies, for the user to edit.

It is made from the model's own source, less the annotations, and with the settings as globals.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import pairwise
from pathlib import Path, PurePath

from .. import model
from ..data.loading import BUILTIN, load_dataset
from ..errors import InputError
from ..model.settings import Settings

PARTS = "value.py", "weights.py", "gpt.py"
DEFAULTS = Settings()
WIDTH = 100

HEAD = '''"""A GPT in plain Python, after Andrej Karpathy's microgpt. Edit it as you like.

Train: python FILE [DATA]    Step: microgpt-tui run FILE    Find bugs: microgpt-tui check FILE
"""
import math, os, sys
from bisect import bisect
from itertools import accumulate
from random import Random

n_layer, n_embd, n_head, block_size = {0.n_layer}, {0.n_embd}, {0.n_head}, {0.block_size}
num_steps, learning_rate = {0.num_steps}, {0.learning_rate}
beta1, beta2, eps_adam = {0.beta1}, {0.beta2}, {0.eps_adam}
seed, temperature, num_samples = {0.seed}, {0.temperature}, {0.num_samples}'''

MAIN = """
def main(docs):
    rng = Random(seed)
    rng.shuffle(docs)
    uchars = sorted(set("".join(docs)))
    BOS = len(uchars)
    state_dict = {name: [[Value(w) for w in random_weights(columns, rng)] for _ in range(rows)]
                  for name, (rows, columns) in shapes(BOS + 1).items()}
    encoded = [[BOS, *map(uchars.index, doc), BOS] for doc in docs]
    for step, loss in enumerate(train(encoded, state_dict), 1):
        print(f"iteration {step} of {num_steps}: loss {loss}")
    for number in range(1, num_samples + 1):
        drawn = sample(BOS, temperature, rng, state_dict)
        print(f"sample {number}: {''.join(uchars[token] for token in drawn)}")

def read_docs(path):
    with open(path, encoding="utf-8-sig") as file:
        return [line.strip() for line in file if line.strip()]

if __name__ == "__main__":"""

ON_NAMES = """\
    path = sys.argv[1] if sys.argv[1:] else os.path.exists("input.txt") and "input.txt"
    # With no data file, a model-written list of names.
    main(read_docs(path) if path else {!r}.split())
"""
ON_FILE = """\
    beside = os.path.join(os.path.dirname(__file__), {!r})
    main(read_docs(sys.argv[1] if sys.argv[1:] else beside))
"""


def standalone_source(settings: Settings = DEFAULTS, data: str | None = None) -> str:
    """`data` names a file beside the script. Without it, the built-in names are written in."""
    end = ON_FILE.format(data) if data else ON_NAMES.format(" ".join(load_dataset(BUILTIN).docs))
    return "\n".join([HEAD.format(settings), *(text for _, _, text in _model()), MAIN, end])


def write_standalone(
    path: Path, settings: Settings = DEFAULTS, docs: Sequence[str] | None = None
) -> None:
    """`docs`, in file order, go in a data file beside the script. Never replaces a file."""
    data = path.parent / f"{path.stem}-data.txt"
    texts = {path: standalone_source(settings, data.name if docs else None)}
    texts |= {data: "\n".join([*docs, ""])} if docs else {}
    if taken := next(filter(Path.exists, texts), None):
        raise InputError(f"{taken} already exists: choose another name")
    for target, text in texts.items():
        try:
            with target.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise InputError(f"can't write {target}: {error.strerror}") from error


def line_in_copy(file: str, line: int) -> int:
    """Where a line of the built-in model stands in the copy."""
    numbered = enumerate(_model(), HEAD.count("\n") + 2)
    name = PurePath(file).name
    return max((n for n, (part, was, _) in numbered if part == name and was <= line), default=1)


def _model() -> Iterator[tuple[str, int, str]]:
    """Each line's file, its number there, and its text in the copy."""
    for part in PARTS:
        source = files(model).joinpath(part).read_text(encoding="utf-8")
        tree, lines = ast.parse(source), dict(enumerate(source.splitlines(), 1))
        is_dense = part == "value.py"  # so that the model itself comes sooner
        for step in tree.body:
            if not isinstance(step, ast.FunctionDef | ast.ClassDef):  # imports and type aliases
                _cut(lines, step.lineno, step.end_lineno)
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                _shorten(node, lines, is_dense)
        lines[1], lines[0] = f"# --- {ast.get_docstring(tree)} ---", ""
        kept = sorted(lines.items())
        for (number, text), (_, after) in pairwise([*kept, (0, "")]):
            text = re.sub(r", settings\b(?!\.)|\bsettings\b\.?", "", text)
            is_needless = re.fullmatch(r"\s*(.+) = \1", text)  # beta1, beta2 = beta1, beta2
            is_close = not after or (is_dense and re.match(r" +(def |__)|.*\): return", after))
            if not (is_needless or (number and not text and is_close)):
                yield part, number, text


def _shorten(function: ast.FunctionDef, lines: dict[int, str], is_dense: bool) -> None:
    """Put the signature on one line, with a short docstring or, if dense, its only statement."""
    for argument in function.args.args:
        argument.annotation = None
    head = f"{' ' * function.col_offset}def {function.name}({ast.unparse(function.args)}):"
    first = function.body[0]
    _cut(
        lines,
        function.lineno,
        max(n for n in range(first.lineno) if lines.get(n, "").endswith(":")),
    )
    note = ast.get_docstring(function)
    joined = f"{head}  # {note}" if note else f"{head} {lines[first.lineno].strip()}"
    if (note or (is_dense and len(function.body) == 1)) and len(joined) <= WIDTH:
        head = joined
        _cut(lines, first.lineno, first.end_lineno)
    lines[function.lineno] = head


def _cut(lines: dict[int, str], first: int, last: int | None) -> None:
    for number in range(first, (last or first) + 1):
        del lines[number]
