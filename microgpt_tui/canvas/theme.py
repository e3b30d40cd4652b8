"""Colours, by the names that panels use for them.

A style is words: a colour, `on:` and a colour, and any of bold, underline and reverse.
"""

from typing import Literal

from rich.color import Color, blend_rgb
from rich.style import Style

Depth = Literal["truecolor", "256", "16", "none"]
LEVELS = 8
"""Steps of size on each side of zero."""

# dark, light, and the same two in 16 colours
COLOURS = {
    "ground": ("#10141c", "#fbfaf7", "black", "bright_white"),
    "raised": ("#1d2433", "#e9e7e0", "black", "bright_white"),
    "text": ("#d8dde7", "#23272f", "bright_white", "black"),
    "dim": ("#8b95a8", "#636b79", "white", "bright_black"),
    "faint": ("#465066", "#9da1a9", "bright_black", "bright_black"),
    "accent": ("#62c6ff", "#0a69c2", "bright_cyan", "blue"),
    "data": ("#ffd479", "#9a5b00", "bright_yellow", "red"),
    "grad": ("#ff8fc7", "#bd1d74", "bright_magenta", "magenta"),
    "good": ("#7fdf9a", "#14793a", "bright_green", "green"),
    "bad": ("#ff6f6f", "#c92222", "bright_red", "red"),
    "violet": ("#bba2ff", "#6b3fd1", "bright_blue", "blue"),
    "data+": ("#ffb547", "#ee8a00", "bright_yellow", "red"),
    "data-": ("#3fa2ff", "#2f86ea", "bright_blue", "blue"),
    "grad+": ("#ff6ab8", "#e8489f", "bright_magenta", "magenta"),
    "grad-": ("#2fd6be", "#0aa791", "bright_cyan", "blue"),
}
ALIASES = {"forward": "accent", "backward": "grad", "adam": "violet", "sample": "good"}

# Blends lose most of their steps when rounded to 256 colours, so these are picked from the 256.
RAMPS_256 = {
    "data+": (
        (236, 58, 94, 130, 136, 172, 178, 214, 220),
        (254, 229, 223, 222, 221, 220, 215, 214, 208),
    ),
    "data-": ((236, 17, 18, 24, 25, 26, 32, 39, 45), (254, 195, 189, 153, 117, 111, 75, 39, 33)),
    "grad+": (
        (236, 53, 89, 90, 126, 162, 169, 205, 212),
        (254, 225, 224, 218, 219, 212, 211, 205, 198),
    ),
    "grad-": ((236, 22, 23, 29, 30, 36, 37, 43, 50), (254, 194, 158, 122, 86, 79, 43, 37, 36)),
}


class Theme:
    def __init__(self, light: bool = False, depth: Depth = "truecolor") -> None:
        self.light, self.depth = light, depth
        self.shades = depth in ("truecolor", "256")
        """Whether colour alone can show size and sign."""
        self._styles: dict[str, Style] = {}

    def __getitem__(self, words: str) -> Style:
        if words not in self._styles:
            self._styles[words] = self._style(words.split())
        return self._styles[words]

    def _style(self, words: list[str]) -> Style:
        ink, paper = "text", "ground"
        for word in words:
            if word.startswith("on:"):
                paper = word[3:]
            elif word not in ("bold", "underline", "reverse"):
                ink = word
        coloured = self.depth != "none"
        return Style(
            color=self.colour(ink) if coloured else None,
            bgcolor=self.colour(paper) if coloured else None,
            bold="bold" in words or None,
            dim=(not coloured and ink == "faint") or None,
            underline="underline" in words or None,
            reverse="reverse" in words or None,
        )

    def colour(self, name: str) -> Color:
        """A name from COLOURS, or a step of a ramp, such as `data-3`."""
        if not name[-1].isdigit():
            return Color.parse(COLOURS[ALIASES.get(name, name)][self.light + 2 * (not self.shades)])
        ramp, level = name[:-1], int(name[-1])
        if self.depth == "256":
            return Color.from_ansi(RAMPS_256[ramp][self.light][level])
        ends = self.colour("raised").get_truecolor(), self.colour(ramp).get_truecolor()
        return Color.from_triplet(blend_rgb(*ends, level / LEVELS))
