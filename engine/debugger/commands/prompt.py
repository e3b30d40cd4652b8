"""Trying the weights at the cursor without disturbing the run."""

from contextlib import suppress
from itertools import islice

from ...errors import CommandError, InputError
from ...limits import check_setting
from ...recording.cut import NO_CUT, Cut
from ...recording.moment import Moment
from ...recording.prompt import Prompt
from ..command import Result, command, typed_text, whole_number
from ..debugger import Debugger
from ..location import where
from ..moves import last_moment


@command("prompt [TEXT]", "run your text through these weights; alone, go back to the run")
def prompt(debugger: Debugger, text: str) -> Result:
    run, moment = debugger.run, debugger.timeline.in_run(debugger.moment)
    if not text:
        if debugger.timeline is run:
            raise CommandError("prompt needs some text, such as: prompt em")
        debugger.timeline = run
        debugger.move_to(moment)
        return where(debugger)
    text = typed_text(text)
    opened = debugger.prompted(moment, text)
    episode = opened.only
    debugger.timeline = opened
    if len(episode.draws) > len(text):  # stand on the first draw that is the model's own
        debugger.move_to(Moment(episode, episode.first_phase, episode.draw_events[len(text)]))
    else:
        debugger.move_to(last_moment(episode))
    completion = episode.vocabulary.decode(episode.tokens) if episode.vocabulary else ""
    data = where(debugger).data | {"prompt": text, "completion": completion}
    return Result(data, f"{text} → {completion}")


@command("samples [N]", "draw samples from the weights at the cursor")
def samples(debugger: Debugger, text: str) -> Result:
    count = whole_number(text, "the count", high=1000) if text else 10
    moment = debugger.timeline.in_run(debugger.moment)
    previews = debugger.run.previews(
        moment, debugger.temperature, (), debugger.cut, debugger.progress
    )
    drawn: list[str] = []
    for sample in islice(previews, count):
        debugger.progress("sampling", len(drawn), count)
        drawn.append(sample)
    short = "\nThe next sample ends in a fault." * (len(drawn) < count)
    return Result({"samples": drawn}, ("  ".join(drawn) + short).strip("\n"))


@command("temperature [NUMBER]", "set the temperature of prompts and live samples; alone, reset it")
def temperature(debugger: Debugger, text: str) -> Result:
    try:
        debugger.temperature = check_setting("temperature", float(text)) if text else None
    except (ValueError, InputError):
        raise CommandError(f"the temperature must be 0 or more, not {text!r:.40}") from None
    now = debugger.run.temperature if debugger.temperature is None else debugger.temperature
    _complete_again(debugger)
    words = "as the script has it" if now is None else f"{now:g}"
    return Result({"temperature": now}, f"temperature {words}", routine=True)


@command("top-k [N]", "draw prompts and live samples from the N likeliest tokens; alone, from all")
def top_k(debugger: Debugger, text: str) -> Result:
    count = whole_number(text, "top-k", high=1_000_000) if text else NO_CUT.top_k
    return _set_cut(debugger, debugger.cut._replace(top_k=count))


@command("top-p [SHARE]", "draw them from the likeliest tokens that hold this share of the chance")
def top_p(debugger: Debugger, text: str) -> Result:
    with suppress(ValueError):
        if (cut := debugger.cut._replace(top_p=float(text or NO_CUT.top_p))).is_possible:
            return _set_cut(debugger, cut)
    raise CommandError(f"top-p must be above 0 and at most 1, not {text!r:.40}")


def _set_cut(debugger: Debugger, cut: Cut) -> Result:
    debugger.cut = cut
    _complete_again(debugger)
    return Result(cut._asdict(), str(cut) or "no token is cut", routine=True)


def _complete_again(debugger: Debugger) -> None:
    """Redo the prompt, if one is open, keeping the place as well as can be."""
    if not isinstance(old := debugger.timeline, Prompt):
        return
    opened = debugger.prompted(old.left_at, old.prompt)
    end, moment = last_moment(opened.only), debugger.moment
    draws = opened.only.draw_events[moment.draw.position :] if moment.draw else [moment.event]
    debugger.timeline = opened
    debugger.move_to(end.at(min([*draws, end.event])))
