"""Gradient flowing from later positions back into the keys and values that they read."""

import numpy as np

from ...canvas.canvas import Canvas
from ...canvas.shades import largest
from ...engine.analysis.cache import delivered, flow
from ...engine.recording.graph import MUL
from ...engine.recording.labels import label
from ...engine.text import exact
from ...widgets.node_table import NodeTable, TablePanel
from ...widgets.scene import NothingToShow, Scene
from ...widgets.triangles import Tiles, TrianglesPanel
from ...widgets.wording import source_line, when_gradients
from .rows import SIDES, CachePanel

ABOUT = (
    "Each position sends gradient back into every row that it read, so a key or value learns "
    "from all the tokens after it. A cell is the length of what one position has sent to one row."
)


class FlowPanel(TrianglesPanel):
    """`tile` is keys or values, `row` the position that sends, and `column` the cache's row."""

    def __init__(self, cache: CachePanel) -> None:
        super().__init__(widest_cell=7)
        self._cache = cache

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self.title = "Gradient flow"
        nodes, entry, doing = self._cache.selection(scene)
        moment, size = scene.moment, max(1, scene.positions)
        found = self._cache.reads(scene.episode, nodes)
        sizes = flow(moment, found, nodes.shape)[:, :size, :size]
        side = self.tile.clamp(2, entry.side)
        reader = self.row.clamp(size, size - 1 if scene.position is None else scene.position)
        ahead = bool((found.slots // nodes.shape[2] % nodes.shape[1] > found.readers).any())
        row = self.column.clamp(size if ahead else reader + 1, entry.row)
        labels = tuple(map(scene.position_label, range(size)))
        tiles = Tiles(
            values=sizes,
            names=lambda tile: (f"into {SIDES[tile]}", SIDES[tile]),
            noun="sides",
            labels=labels,
            axes=("from position", "into row"),
            scale=largest(sizes),
            ramp="grad",
            signed=False,
            about=ABOUT * (not ahead),
            square=ahead,
            busy=(doing.touched and doing.touched.side, scene.position),
        )
        self.draw_tiles(canvas, tiles, self.focused)
        began = np.isfinite(sizes).any()
        self.title += " · " + (
            "from each token into those it read" if began else when_gradients(moment)
        )
        sent = sizes[side, reader, row]
        self.detail = (
            f"From {labels[reader]} ({reader}) into the {SIDES[side][:-1]} of {labels[row]} "
            f"({row}): {f'length {exact(sent)}' if sent == sent else 'nothing so far'}"
        )
        # Enter opens the cached number that has had the most from this position.
        width = nodes.shape[2]
        ours = (found.readers == reader) & (found.slots // width == side * nodes.shape[1] + row)
        done, added = delivered(moment, found.edges[ours])
        most = found.slots[ours][done][np.abs(added).argmax()] % width if len(added) else 0
        if (node := int(nodes[side, row, most])) >= 0:
            self.node = node
            self.detail += f", most into {label(scene.episode, node)}" * bool(len(added))


class ReadersPanel(TablePanel):
    """The selected number's gradient, by the position that each share comes from."""

    def __init__(self, cache: CachePanel) -> None:
        super().__init__()
        self._cache = cache

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self.title = "Readers"
        moment, episode = scene.moment, scene.episode
        nodes, entry, _ = self._cache.selection(scene)
        graph, node, found = episode.graph, int(nodes[entry]), self._cache.reads(episode, nodes)
        if node < 0:
            raise NothingToShow("No position reads this row.")
        self.title += f" · of {label(episode, node)} in row {scene.position_label(entry.row)}"
        ours = np.flatnonzero(found.slots == np.ravel_multi_index(entry, nodes.shape))
        ours = ours[found.readers[ours] < max(1, scene.positions)]
        edges, readers = found.edges[ours], found.readers[ours].tolist()
        users = graph.users(edges)
        others = graph.operands[2 * graph.start[users] + 1 - edges]
        others = np.where(graph.start[users + 1] - graph.start[users] == 2, others, -1)
        rows, multiplied = [scene.position_label(i) for i in readers], graph.op[users] == MUL
        usual = (episode.anatomy.queries, episode.anatomy.attention)[entry.side]
        direct = usual is not None and multiplied.all() and np.isin(others, usual).all()
        other = ("q", "weight")[entry.side]
        marked = readers.index(scene.position) if scene.position in readers else None
        if not readers:
            canvas.notice("No position uses this number.")
        elif moment.phase is episode.first_phase:
            cells = np.stack([np.full(len(users), node), others, users], 1)
            about = f"Made once, then multiplied by each reader's own {other}."
            columns = ["cached", other, "product"]
            if not direct:
                about = f"Made once, then used by {source_line(scene, users[0])}"
                columns[1:] = ["times", "product"] if multiplied.all() else ["with", "result"]
            table = NodeTable(about, "reader", rows, columns, cells, 0, marked)
            values = np.where(moment.exists(users)[:, None], moment.data(cells), np.nan)
            self.draw_table(canvas, table, values, "data")
        else:
            cells = np.vstack([np.stack([others, users, users], 1), [-1, -1, node]])
            values = np.full(cells.shape, np.nan)
            done, added = delivered(moment, edges)
            values[:-1, 0] = graph.local[edges]
            values[:-1, 1] = moment.grad_values(users)
            # What was added is a difference of running totals, so the product is more exact.
            products = (values[:-1, 0] * values[:-1, 1])[done]
            obeyed = np.allclose(added, products, atol=1e-9 * largest(products), equal_nan=True)
            values[:-1, 2][done] = products if obeyed else added
            values[-1, 2] = moment.grad_values(np.array([node]))[0]
            about = "Every token that read it sends back a share of its gradient."
            if not obeyed:
                about = "These are the changes that backward made. They are not local × upstream."
            columns = [other if direct else "local", "upstream", "share"]
            table = NodeTable(about, "reader", [*rows, "grad"], columns, cells, 1, marked)
            self.draw_table(canvas, table, values, "grad")
            row = self.row.index
            if obeyed and self.column.index == 2 and row < len(readers) and done[row]:
                self.detail = "{} × {} = {}".format(*map(exact, values[row]))
