"""Remakes the manual's pictures from the real program: python -m docs.make_pictures"""

import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tests.terminal import Terminal

FOLDER = Path(__file__).with_name("pictures")
COMMAND = [sys.executable, "-m", "microgpt_tui", "--data", "builtin"]
WIDTH, HEIGHT = 9, 18
GROUND = "#10141c"
DOTS = (0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)

STILLS = {
    "model": ("goto 300", "grain stage", "stage 20"),
    "vector": ("goto 300", "grain vector", "vector 138"),
    "step": ("goto 300 backward end", "inspect attention[0][1][4][1]"),
    "graph": ("goto 300 backward end", "inspect attention[0][1][4][1]", "view graph"),
    "ledger": ("goto 300 backward 22500", "view ledger"),
    "attention": ("goto 700 forward end", "view attention"),
    "weights": ("goto 700 backward end", "view weights"),
    "sampling": ("goto sample 16", "next 3", "view sampling"),
}
# Keys, and the milliseconds that each one's frame is shown for.
DEMO = [
    (":goto_300 s s s", 350),
    ("Z s s s s s s", 600),
    ("Z " + "s " * 19, 350),
    ("] " + "s " * 8, 450),
    ("] s s s s", 500),
    ("Z", 500),
    *((f":goto_{i}_backward_end", 450) for i in (3, 10, 25, 50, 100, 200, 500, 999)),
    ("1 3 5 6 7", 1500),
    (":goto_sample_1 8 " + "n " * 12, 300),
]


@cache
def font(bold):
    return ImageFont.truetype(f"DejaVuSansMono{'-Bold' * bold}.ttf", 15)


def picture(screen):
    image = Image.new("RGB", (screen.columns * WIDTH, screen.lines * HEIGHT), GROUND)
    draw = ImageDraw.Draw(image)
    cells = [
        (x, y, screen.buffer[y][x]) for y in range(screen.lines) for x in range(screen.columns)
    ]
    for layer in paper, ink:
        for x, y, cell in cells:
            colours = [GROUND if name == "default" else f"#{name}" for name in (cell.fg, cell.bg)]
            layer(draw, x * WIDTH, y * HEIGHT, cell, *colours[:: -1 if cell.reverse else 1])
    return image


def paper(draw, x, y, cell, front, back):
    draw.rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), back)


def ink(draw, x, y, cell, front, back):
    if "\u2800" <= cell.data <= "\u28ff":  # the font has no Braille
        for bit, (across, down) in enumerate(DOTS):
            if ord(cell.data) >> bit & 1:
                left, top = x + 1 + 4 * across, y + 1 + 4.5 * down
                draw.rectangle((left, top, left + 2, top + 2), front)
    elif "▁" <= cell.data <= "█":  # the font's blocks leave seams between lines
        top = y + HEIGHT - round(HEIGHT * (ord(cell.data) - ord("▀")) / 8)
        draw.rectangle((x, top, x + WIDTH - 1, y + HEIGHT - 1), front)
    elif cell.data.strip():
        draw.text((x, y), cell.data, front, font(cell.bold))


def still(terminal):
    while terminal.settle(quiet=0.4):
        pass
    return picture(terminal.screen)


def main():
    FOLDER.mkdir(exist_ok=True)
    for name, commands in STILLS.items():
        with Terminal([*COMMAND, *(f"-x{line}" for line in commands)]) as terminal:
            terminal.wait_for("╭")
            time.sleep(1)
            terminal.press("g" if name in ("step", "graph") else "z z")
            time.sleep(2)
            still(terminal).quantize(255, dither=Image.Dither.NONE).save(
                FOLDER / f"{name}.png", optimize=True
            )

    with Terminal(COMMAND, 150, 44) as terminal:
        terminal.wait_for("1,000")
        time.sleep(2)
        frames, durations = [still(terminal)], [2000]
        for keys, duration in DEMO:
            for key in keys.split():
                if key.startswith(":"):
                    terminal.command(key[1:].replace("_", " "))
                else:
                    terminal.press(key)
                frames.append(still(terminal))
                durations.append(duration)
    # With one palette for all, a frame needs to hold only what changed.
    strip = Image.fromarray(np.concatenate(frames[::3]))
    palette = strip.quantize(63, Image.Quantize.FASTOCTREE)
    first, *others = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(FOLDER / "demo.gif", save_all=True, append_images=others, duration=durations, loop=0)


if __name__ == "__main__":
    main()
