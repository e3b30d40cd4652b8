"""The tour's languages, and its own words in each. The Chinese is model-translated."""

import locale
import os
import re
from typing import NamedTuple


class Words(NamedTuple):
    tour: str = "Tour {}/{}: {}"
    task: str = "Try: "
    question: str = "Predict: "
    right: str = "✓ Right. "
    done: str = "✓ Done. "
    wrong: str = "✗ The answer is “{}”. "
    nothing: str = "(nothing)"
    comma: str = ", "
    next: str = "enter next"
    end: str = "enter ends"
    choose: str = "press 1–{}"
    show: str = "enter shows me"
    type: str = "type it, then enter"
    keys: str = "backspace back · ( ) chapter · esc explore"
    more: str = "pagedown: more"
    your_answer: str = "Your answer: "
    your_text: str = "Your text: "
    not_a_number: str = "answer with a number, or arithmetic such as (1 + 2) / 4"
    explore: str = "Explore freely: t returns to the tour, and :tour end to your own run."
    ended: str = "This is your own run again. ? lists every key."
    lose_edits: str = "Lose the edits that you made while exploring? (:save FILE keeps them)"


WORDS = {
    "en": Words(),
    "zh-TW": Words(
        tour="導覽 {}/{}：{}",
        task="試試看：",
        question="猜猜看：",
        right="✓ 答對了。",
        done="✓ 完成。",
        wrong="✗ 答案是「{}」。",
        nothing="（空白）",
        comma="、",
        next="enter 下一頁",
        end="enter 結束",
        choose="按 1–{}",
        show="enter 示範",
        type="輸入後按 enter",
        keys="backspace 上一頁 · ( ) 換章 · esc 自由探索",
        more="pagedown：更多",
        your_answer="你的答案：",
        your_text="你的文字：",
        not_a_number="請輸入數字，或 (1 + 2) / 4 這類算式",
        explore="自由探索：按 t 回到導覽，輸入 :tour end 回到你自己的訓練。",
        ended="已回到你自己的訓練。按 ? 可列出所有按鍵。",
        lose_edits="要捨棄探索時所做的修改嗎？（:save FILE 可以保留）",
    ),
}
TRADITIONAL = re.compile(r"zh[-_](tw|hk|mo|hant)|chinese \(traditional\)", re.IGNORECASE)


def language_of(name: str) -> str | None:
    """Ours for a language tag or a locale's name, if we have it."""
    if TRADITIONAL.match(name):
        return "zh-TW"
    return "en" if re.match(r"en\b|en_", name, re.IGNORECASE) else None


def users_language() -> str:
    """By gettext's variables, in its order; Windows has none of them, and asks the system."""
    names = "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"
    wanted = next(filter(None, map(os.environ.get, names)), locale.setlocale(locale.LC_CTYPE))
    return next(filter(None, map(language_of, wanted.split(":"))), "en")
