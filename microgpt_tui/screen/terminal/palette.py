"""Textual's command palette, filled from the tables of keys and commands."""

from collections.abc import Callable
from functools import partial

from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from ..commands import every_command
from ..controller import Controller


def palette_for(controller: Controller) -> CommandPalette:
    entries: list[tuple[Content, Callable[[], None], str]] = []

    def add(heading: str, name: str, summary: str, act: Callable[[], None]) -> None:
        shown = Content.assemble((heading, "bold"), summary)
        entries.append((shown, partial(controller.host.post, act), f"{name} {summary}"))

    for key in controller.keys:
        if key.offered(controller.opened):
            add(key.keys[0].ljust(10), key.name, key.help, partial(controller.do, key))
    for name, (usage, summary) in every_command().items():
        add(f":{usage}  ", name, summary, partial(controller.open_prompt, f"{name} "))

    class Entries(Provider):
        async def discover(self) -> Hits:
            for entry in entries:
                yield DiscoveryHit(*entry)

        async def search(self, query: str) -> Hits:
            matcher = self.matcher(query)
            for shown, act, text in entries:
                if score := matcher.match(text):
                    yield Hit(score, shown, act, text)

    return CommandPalette([Entries], placeholder="Search keys and commands…")
