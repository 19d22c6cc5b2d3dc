"""Runs a command in an emulated terminal, and draws its screen as a PNG file."""

import argparse
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time

import pyte
from PIL import Image, ImageDraw, ImageFont

THEMES = {"dark": ("#d8dce2", "#14171c"), "light": ("#1c1e22", "#ffffff")}
SHADES = {"█": 1, "▓": 0.75, "▒": 0.5, "░": 0.25}
LEVELS = "▁▂▃▄▅▆▇"
FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, MARGIN = 15, 9, 19, 10


def capture(command, columns, lines, wait, keys):
    """The screen `wait` seconds after the first output, and after each key has had its effect."""
    screen = pyte.Screen(columns, lines)
    stream = pyte.ByteStream(screen)
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
    process = subprocess.Popen(
        command, stdin=slave, stdout=slave, start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        env={**os.environ, "TERM": "screen-256color", "LC_ALL": "C.UTF-8"})

    def read(seconds):
        select.select([master], [], [], 10)
        end = time.monotonic() + seconds
        while select.select([master], [], [], max(end - time.monotonic(), 0.05))[0]:
            stream.feed(os.read(master, 65536))

    read(wait)
    for key in keys:
        os.write(master, key.encode())
        read(0.2)
    os.write(master, b"q")
    process.wait()
    return screen


def draw(screen, theme):
    text_colour, background = THEMES[theme]
    image = Image.new("RGB", (screen.columns * CELL_WIDTH + 2 * MARGIN,
                              screen.lines * CELL_HEIGHT + 2 * MARGIN), background)
    pen = ImageDraw.Draw(image, "RGBA")
    fonts = [ImageFont.truetype(f"DejaVuSansMono{style}.ttf", FONT_SIZE) for style in ("", "-Bold")]
    for y in range(screen.lines):
        for x in range(screen.columns):
            cell = screen.buffer[y][x]
            ink = text_colour if cell.fg == "default" else f"#{cell.fg}"
            left, top = MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT
            right, bottom = left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1
            if cell.reverse:
                pen.rectangle((left, top, right, bottom), ink)
                ink = background
            # Terminals draw these themselves too, so that they fill the cell.
            if cell.data in SHADES:
                pen.rectangle((left, top, right, bottom), f"{ink}{int(SHADES[cell.data] * 255):x}")
            elif cell.data and cell.data in LEVELS:
                filled = CELL_HEIGHT * (LEVELS.index(cell.data) + 1) // 8
                pen.rectangle((left, bottom + 1 - filled, right, bottom), ink)
            else:
                pen.text((left, top), cell.data, ink, fonts[cell.bold])
    return image


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="80x24")
    parser.add_argument("--theme", choices=THEMES, default="dark")
    parser.add_argument("--wait", type=float, default=0.3, help="seconds before the keys")
    parser.add_argument("--keys", default="")
    parser.add_argument("picture")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    screen = capture(args.command, *map(int, args.size.split("x")), args.wait, args.keys)
    draw(screen, args.theme).quantize(dither=Image.Dither.NONE).save(args.picture, optimize=True)


if __name__ == "__main__":
    main()
