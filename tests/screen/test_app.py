"""The Textual app, through Pilot."""

import asyncio

from microgpt_tui.app import DebuggerApp


def app_for(debugger, *commands):
    return DebuggerApp("trees.txt", lambda progress: debugger, commands)


async def shows(app, text):
    async with asyncio.timeout(60):
        while text not in app.controller.grid.text:
            await asyncio.sleep(0.01)


async def test_keys_move_the_cursor_both_ways(trees):
    app = app_for(trees)
    async with app.run_test(size=(160, 48)) as pilot:
        await pilot.press("s", "s", "S", "}", "]", "]", "[")
        await shows(app, "1/31,157")
        assert trees.moment.key == (1, 1, 1)
        assert "BACKWARD" in app.grid.render_line(0).text


async def test_commands_given_at_the_start_run_in_order(trees):
    app = app_for(trees, "goto 3", "step", "step", "step", "step", "step", "view loss", "view 0")
    async with app.run_test(size=(80, 24)):
        await shows(app, " 6/")
        assert (trees.moment.key, app.controller.view_name) == ((2, 0, 6), "step")


async def test_play_runs_on_to_the_end_and_stops(trees):
    app = app_for(trees, "goto sample 20 end", "reverse-step 40")
    async with app.run_test(size=(160, 48)) as pilot:
        await pilot.press("+", "+", "space")
        await shows(app, "This is the end of the run")
        assert not app.controller.player.playing


async def test_the_palette_runs_what_the_keys_do(trees):
    app = app_for(trees)
    async with app.run_test(size=(160, 48)) as pilot:
        await shows(app, "1/55,896")
        await pilot.press("p", *"next phase")
        await app.workers.wait_for_complete()
        await pilot.pause(0.5)
        await pilot.press("enter")
        await shows(app, "1/55,448")


async def test_clicks_pick_rows_and_a_double_click_opens_one(trees):
    app = app_for(trees)
    async with app.run_test(size=(160, 48)) as pilot:
        await shows(app, "made from")
        lines = app.controller.grid.text.split("\n")
        y = next(y for y, line in enumerate(lines) if "made from" in line) + 2
        await pilot.click(offset=(lines[y].index("wpe[0][0]"), y), times=2)
        await shows(app, "wpe[0][0] · parameter")
