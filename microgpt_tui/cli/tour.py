"""`tour`: the debugger, with the guided tour or a teacher's lesson open."""

from contextlib import closing
from pathlib import Path

import click

from ..engine.errors import InputError
from .options import column_option, encoding_option, make_run
from .output import progress_bar, say
from .screen import show


@click.command()
@click.argument("which", metavar="[CHAPTER|FILE]", default="1")
@click.option("--lang", metavar="en|zh-TW", help="The tour's language. [by your locale]")
@click.option("--data", metavar="FILE", help="Take the tour on your own list, one item a line.")
@encoding_option
@column_option
@click.option("--check", is_flag=True, help="Play every page with no screen, to find mistakes.")
@click.option("--run-script", is_flag=True, help="Run the scripts that FILE names, unasked.")
def tour(
    which: str, lang: str | None, check: bool, run_script: bool, **options: str | None
) -> None:
    """Learn how a GPT works, by watching one. FILE is a lesson that a teacher wrote."""
    from ..engine.debugger.debugger import Debugger
    from ..engine.text import counted
    from ..tour.book import the_tour
    from ..tour.course import Course
    from ..tour.languages import WORDS, language_of, users_language
    from ..tour.lesson import consent_needed
    from ..tour.reader import read_lesson

    if not (language := language_of(lang) if lang else users_language()):
        raise click.UsageError(f"--lang is one of {', '.join(WORDS)}")
    lesson = the_tour(language) if which.isdecimal() else read_lesson(Path(which).expanduser())
    if which.isdecimal() and not 1 <= int(which[:18]) <= len(lesson.chapters):
        raise click.UsageError(f"the tour has chapters 1 to {len(lesson.chapters)}")
    run = make_run(options)
    if not check:
        place = which if which.isdecimal() else f'"{which}"'
        command = f"tour{'!' * run_script} {place} {language}"
        show(run.title, lambda progress: Debugger(run, progress), [command])
    elif lesson.code and not run_script:
        raise InputError(f"{consent_needed(lesson)} --run-script agrees.")
    else:
        with closing(Course(lesson, run, language)) as course, progress_bar() as progress:
            course.rehearse(progress)
        say(f"No mistakes in {counted(len(lesson.pages), 'page')}.")
