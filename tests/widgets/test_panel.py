from microgpt_tui.canvas.canvas import Canvas, CellGrid
from microgpt_tui.canvas.theme import Theme
from microgpt_tui.widgets.panel import Panel
from microgpt_tui.widgets.scene import need


class Words(Panel):
    title = "Words"

    def draw(self, canvas, words):
        self.title += f" · {len(need(words, 'None yet.'))}"
        for i, y in self.rows(canvas, 0, len(words)):
            canvas.put(0, y, words[i])


def painted(panel, words):
    grid = CellGrid(30, 5, Theme())
    panel.paint(Canvas(grid), words)
    return grid


def test_nothing_of_the_last_frame_stays_when_there_is_nothing_to_show():
    panel = Words()
    assert all(part in painted(panel, "vwxyz").text for part in ("Words · 5", "rows 1–3 of 5"))
    text = painted(panel, None).text
    assert "None yet." in text and "·" not in text and "rows" not in text


def test_a_click_picks_a_row_of_a_scrolled_list_and_none_on_the_border():
    panel = Words()
    panel.pick(4)
    grid = painted(panel, "vwxyz")
    assert not grid.click(29, 1) and panel.row.index == 4
    assert grid.click(3, 1) and panel.row.index == 2


def test_a_kept_value_is_made_once_for_each_key():
    panel, values = Words(), iter("abc")
    assert [panel.kept("x", key, values.__next__) for key in (1, 1, 2, 2)] == list("aabb")
