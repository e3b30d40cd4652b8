"""Rewrites the tables in keys.md from the program's own: python docs/make_keys.py"""

from pathlib import Path

import microgpt_tui.engine.debugger.commands  # noqa: F401
from microgpt_tui.screen.commands import every_command
from microgpt_tui.screen.keys import GROUPS
from microgpt_tui.views import VIEWS, make_view

PAGE = Path(__file__).with_name("keys.md")
MARK = "<!-- make_keys.py writes everything below. -->\n"


def table(title, heading, rows):
    cells = ((cell.replace("|", r"\|") for cell in row) for row in rows)
    lines = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([f"\n## {title}\n", f"| {heading} | Does |", "|---|---|", *lines, ""])


def key_rows(keys):
    return [(" ".join(f"`{name}`" for name in key.keys), key.help) for key in keys]


def tables():
    parts = [
        table(f"Keys: {title.lower()}", "Key", key_rows(keys)) for title, keys in GROUPS.items()
    ]
    own = [
        (f"{name}: {key}", does) for name in VIEWS for key, does in key_rows(make_view(name).keys)
    ]
    parts.append(table("Keys of one view", "View and key", own))
    commands = [(f"`{usage}`", summary) for usage, summary in every_command().values()]
    return "".join([*parts, table("Commands", "Command", commands)])


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text("utf-8").partition(MARK)[0] + MARK + tables(), "utf-8")
