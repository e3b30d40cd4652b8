"""A copy of the model as one file with no dependencies, for the user to edit."""

import ast
import textwrap
from importlib.resources import files
from pathlib import Path

from .. import model
from ..data.loading import BUILTIN, load_dataset
from ..errors import InputError

PARTS = "settings.py", "value.py", "weights.py", "gpt.py"

HEAD = '''"""A GPT in plain Python, after Andrej Karpathy's microgpt. Edit it as you like.

    python FILE [DATA]        train on DATA (or input.txt, or the names at the end)
    microgpt-tui check FILE   look for gradient bugs
    microgpt-tui run FILE     step through it
"""

from __future__ import annotations
'''

MAIN = """
def read_docs() -> list[str]:
    path = sys.argv[1] if len(sys.argv) > 1 else "input.txt"
    if len(sys.argv) == 1 and not os.path.exists(path):
        return NAMES.split()
    with open(path, encoding="utf-8-sig") as file:
        return [line.strip() for line in file if line.strip()]


def main(docs: list[str], settings: Settings) -> None:
    rng = Random(settings.seed)
    rng.shuffle(docs)
    uchars = sorted(set("".join(docs)))
    BOS = len(uchars)
    state_dict = {
        name: [[Value(w) for w in random_weights(columns, rng)] for _ in range(rows)]
        for name, (rows, columns) in shapes(BOS + 1, settings).items()
    }

    encoded = [[BOS, *map(uchars.index, doc), BOS] for doc in docs]
    for step, loss in enumerate(train(encoded, state_dict, settings), 1):
        print(f"iteration {step} of {settings.num_steps}: loss {loss}")

    for number in range(1, settings.num_samples + 1):
        drawn = sample(BOS, settings.temperature, rng, state_dict, settings)
        print(f"sample {number}: {''.join(uchars[token] for token in drawn)}")
"""

END = '''# A model-written list, for when there is no data file.
NAMES = """
{names}
"""

if __name__ == "__main__":
    main(read_docs(), Settings())
'''


def standalone_source() -> str:
    """The model's own files end to end, with their imports gathered at the top."""
    imports, sections = {"import os", "import sys"}, []
    for part in PARTS:
        source = files(model).joinpath(part).read_text(encoding="utf-8")
        tree = ast.parse(source)
        found = [step for step in tree.body if isinstance(step, ast.Import | ast.ImportFrom)]
        imports |= {
            ast.unparse(step)
            for step in found
            if isinstance(step, ast.Import) or (step.level == 0 and step.module != "__future__")
        }
        body = "\n".join(source.splitlines()[found[-1].end_lineno :]).strip()
        sections.append(f"# --- {ast.get_docstring(tree)} ---\n\n{body}")
    ordered = sorted(imports, key=lambda line: (line.startswith("from"), line))
    end = END.format(names=textwrap.fill(" ".join(load_dataset(BUILTIN).docs), 88))
    return "\n\n\n".join([HEAD + "\n" + "\n".join(ordered), *sections, MAIN.strip(), end])


def write_standalone(path: Path) -> None:
    """Never replaces a file."""
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(standalone_source())
    except FileExistsError as error:
        raise InputError(f"{path} already exists: choose another name") from error
    except OSError as error:
        raise InputError(f"can't write {path}: {error.strerror}") from error
