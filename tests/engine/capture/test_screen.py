import pytest

from microgpt_tui.views import VIEWS

from ...screen.driver import Screen
from . import corpus
from .corpus.variants import BUGS, FUSED, LOOP


def test_output_is_shown_as_of_the_cursor_and_as_text(folder, debug):
    noisy = {LOOP: "print('gone\\r\\x1b[31m[/]red\\x1b[0m\\x07')\n" + LOOP}
    screen = Screen(debug(corpus.write(folder, noisy)))
    assert "[/]red" in screen.text and "gone" not in screen.text
    assert "iteration 1: loss" not in screen.text
    screen.press("}")
    assert "iteration 1: loss" in screen.text and "iteration 2: loss" not in screen.text


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
@pytest.mark.parametrize(
    "options",
    [{"model": "mlp", "style": "closures"}, {"edits": FUSED}, {"edits": BUGS["crash"][0]}],
)
def test_every_view_shows_every_phase(folder, debug, options, size):
    screen = Screen(debug(corpus.write(folder, num_steps=2, **options)), size)
    for place in "start", "1 backward 9", "2 adam 3", "end":
        screen.run(f"goto {place}")
        for digit in range(len(VIEWS)):
            assert "script.py" in screen.press(f"{digit} tab").text
