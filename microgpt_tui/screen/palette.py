"""Textual's command palette, filled from the tables of keys and commands."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from ..app import DebuggerApp
from .commands import every_command


class Actions(Provider):
    def _entries(self) -> Iterator[tuple[str, Content, Callable[[], None]]]:
        app = cast(DebuggerApp, self.app)
        controller = app.controller
        for key in (key for key in controller.keys if key.offered(controller.scene)):
            shown = Content.assemble((key.keys[0].ljust(10), "bold"), key.help)
            yield f"{key.name} {key.help}", shown, partial(app.post, partial(controller.do, key))
        for name, (usage, summary) in every_command().items():
            shown = Content.assemble((f":{usage}  ", "bold"), summary)
            yield (
                f"{name} {summary}",
                shown,
                partial(app.post, partial(controller.open_prompt, f"{name} ")),
            )

    async def discover(self) -> Hits:
        for text, shown, act in self._entries():
            yield DiscoveryHit(shown, act, text)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for text, shown, act in self._entries():
            if score := matcher.match(text):
                yield Hit(score, shown, act, text)
