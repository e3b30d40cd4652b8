"""Going on from the cursor with other settings."""

import re

from ...analysis.held_out import after
from ...errors import CommandError, InputError
from ...recording.edits import BRANCHED, Branch, SetWeight, settings_at
from ...recording.episode import Phase
from ..command import Result, command, usage_error
from ..debugger import Debugger
from ..experiments import describe
from .edits import add_edit, refuse_in_prompt


@command("branch NAME=VALUE…", "go on from here with another rate or length, keeping Adam's state")
def branch(debugger: Debugger, text: str) -> Result:
    from ...compare.grid import read_values

    refuse_in_prompt(debugger, "branch")
    run, moment = debugger.run, debugger.moment
    if not (run.recipe and run.settings):
        raise CommandError("a script sets its own rate and length: change them, then `reload`")
    try:
        values = read_values(re.sub(r"\s*=\s*", "=", text).split())
    except InputError as error:
        raise CommandError(str(error)) from None
    if not values or any(len(each) > 1 for each in values.values()):
        raise usage_error("branch")
    if fixed := values.keys() - {*BRANCHED}:
        raise CommandError(
            f"{min(fixed)} can't change in mid-run; these can: {', '.join(BRANCHED)}"
        )
    # An update that has begun is history, so the branch starts with the next.
    first = min(moment.episode.index + (moment.phase is Phase.ADAM), run.settings.num_steps)
    old = settings_at(run.recipe.settings, run.edits, first)._asdict()
    old["num_steps"] = run.settings.num_steps
    new = Branch(first, *(values.get(name, [old[name]])[0] for name in BRANCHED))  # type: ignore[arg-type]
    if new.num_steps <= first:
        raise CommandError(
            f"{first:,} iterations are done here, so a branch needs num_steps above that"
        )
    if new.num_steps != run.settings.num_steps:
        end = min(new.num_steps, run.settings.num_steps)
        for edit in run.edits:
            if edit.episode - (isinstance(edit, SetWeight) and edit.in_update) >= end:
                raise CommandError(
                    f"another length would misplace an edit: undo {describe(run, edit)}"
                )
    if moment.episode.is_sample and (end_of_training := after(run, first, debugger.progress)):
        debugger.move_to(end_of_training)
    return add_edit(debugger, new)
