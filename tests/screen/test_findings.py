from microgpt_tui.engine.capture.run import ScriptRun
from microgpt_tui.engine.debugger.debugger import Debugger

from ..engine.check import scripts
from .driver import Screen


def test_findings_show_unasked_and_a_key_travels_to_each(tmp_path):
    edits = scripts.CLIMBS | {"ids[place + 1]": "ids[place]"}
    run = ScriptRun(scripts.write(tmp_path, scripts.CACHED, edits))
    screen = Screen(Debugger(run))
    try:
        run.last_index()
        assert "2 errors: press !" in screen.tick().lines[0]
        assert "wrong-target" in screen.press("!").text and "uphill" in screen.text
        moment = screen.press("down enter").debugger.moment
        assert moment.phase == "adam"
        assert "the update goes uphill" in screen.text
    finally:
        screen.controller.close()
