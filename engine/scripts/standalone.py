"""A copy of the model as one file with no dependencies, for the user to edit."""

import ast
from importlib.resources import files
from pathlib import Path

from .. import model
from ..errors import InputError

PARTS = "settings.py", "value.py", "weights.py", "gpt.py"

HEAD = '''"""A GPT in plain Python, after Andrej Karpathy's microgpt. Edit it as you like.

    python FILE [DATA]        train on DATA (input.txt by default), one document a line
    microgpt-tui check FILE   look for gradient bugs
    microgpt-tui run FILE     step through it
"""

from __future__ import annotations
'''

MAIN = """
def main(path: str, settings: Settings) -> None:
    with open(path, encoding="utf-8-sig") as file:
        docs = [line.strip() for line in file if line.strip()]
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


if __name__ == "__main__":
    data_file = sys.argv[1] if len(sys.argv) > 1 else "input.txt"
    if not os.path.isfile(data_file):
        sys.exit(f"{data_file} not found: it should hold one document a line")
    main(data_file, Settings())
"""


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
    return "\n\n\n".join([HEAD + "\n" + "\n".join(ordered), *sections, MAIN.strip()]) + "\n"


def write_standalone(path: Path) -> None:
    """Never replaces a file."""
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(standalone_source())
    except FileExistsError as error:
        raise InputError(f"{path} already exists: choose another name") from error
    except OSError as error:
        raise InputError(f"can't write {path}: {error.strerror}") from error
