"""The Data view: the documents, and what they are made of."""

from collections.abc import Mapping
from typing import Any

from ...canvas.canvas import Rect
from ...engine.analysis.corpus import Query
from ...widgets.controls import Controls
from ...widgets.panel import Key, Layout, View
from ...widgets.scene import Scene
from .document import DocumentPanel
from .documents import DocumentsPanel
from .token_map import TokenMapPanel
from .vocabulary import LengthsPanel, VocabularyPanel


class DataView(View):
    def __init__(self) -> None:
        self.documents = documents = DocumentsPanel()
        self.document, self.vocabulary = DocumentPanel(documents), VocabularyPanel(self._list)
        self.lengths, self.map = LengthsPanel(self._list), TokenMapPanel()
        self.panels = [documents, self.vocabulary, self.lengths, self.document, self.map]
        self.keys = [
            Key(("/",), "search", "search the documents; esc shows all again", self._search, 1),
            Key(("x",), "by loss", "worst loss first, or training order", self._sort, 1),
            Key(("v",), "token map", "the map of tokens, or the documents", self._switch, 1),
            Key((">",), "", "map the next matrix that has a row for each token", self._turn),
        ]

    def answer(self, scene: Scene, command: str, data: Mapping[str, Any]) -> None:
        self.bring_forward(self.map)
        self.map.table = 0
        if len(data["tokens"]) == 1:
            self.map.pick(data["tokens"][0]["id"])

    def layout(self, area: Rect, scene: Scene) -> Layout:
        if self.focused is self.map and (area.width < 120 or area.height < 36):
            return [(self.map, area)]
        if area.width >= 120 and area.height >= 30:
            left, right = area.columns(None, max(62, area.width * 2 // 5))
            documents, document = left.rows(None, 8)
            vocabulary, lengths = right.rows(None, min(18, area.height // 2))
            few = len(scene.episode.vocabulary or ()) <= 30 and (scene.run.block_size or 0) <= 16
            if area.height >= 43 and few:
                vocabulary, lengths, document = right.rows(None, 18, 7 if area.width >= 190 else 8)
                documents = left
            rects = [documents, vocabulary, lengths, document]
            if area.height >= 36:
                chart, rects[0] = documents.rows(None, max(10, documents.height * 3 // 8))
                rects.append(chart)
            return list(zip(self.panels, rects))
        if area.width < 76:
            return [(self.focused, area)]
        left, right = area.columns(None, min(area.width // 2 + 3, 62))
        if self.focused is not self.documents:
            return [(self.documents, left), (self.focused, right)]
        vocabulary, lengths = right.rows(None, min(9, area.height // 2 - 1))
        return [(self.documents, left), (self.vocabulary, vocabulary), (self.lengths, lengths)]

    def _switch(self, controller: Controls) -> None:
        self.focus_on(self.documents if self.focused is self.map else self.map)

    def _turn(self, controller: Controls) -> None:
        self.focus_on(self.map)
        self.map.table += 1

    def _sort(self, controller: Controls) -> None:
        self.focus = 0
        self.documents.sort()

    def _list(self, query: Query) -> None:
        self.focus = 0
        self.documents.search(query)

    def _search(self, controller: Controls) -> None:
        def search(text: str) -> None:
            """Case matters only if the text has capitals."""
            self._list(Query(text, text != text.upper() and text == text.lower()))

        search("")
        controller.ask("search: ", lambda text: None, changed=search)
