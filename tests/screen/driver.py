"""Drives the controller with no terminal and no event loop, and reads what it draws."""

import queue
import time

from microgpt_tui.canvas.canvas import wrap
from microgpt_tui.canvas.theme import Theme
from microgpt_tui.screen.controller import Controller
from microgpt_tui.screen.host import ScreenHost


class Screen(ScreenHost):
    """Every method returns once the screen has caught up. Timers fire only through `tick`."""

    def __init__(self, debugger, size=(160, 48), depth="truecolor"):
        self.size, self.left, self.timers = size, False, []
        self.clipboard = None
        self._posted = queue.SimpleQueue()
        self.debugger = debugger
        self.controller = Controller(self, debugger.timeline.title, Theme(depth=depth))
        self.controller.start(lambda progress: debugger)
        self.settle()

    def post(self, callback):
        self._posted.put(callback)

    def after(self, seconds, callback):
        self.timers.append(callback)

    def copy_to_clipboard(self, text):
        self.clipboard = text

    def leave(self, error=None):
        self.left = True

    def settle(self):
        while True:
            while not self._posted.empty():
                self._posted.get()()
            self.controller.draw(*self.size)
            if not self.controller.busy:
                self.controller.draw(*self.size)
                if self._posted.empty() and not self.controller.background.busy:
                    return self
            time.sleep(0.002)

    def tick(self):
        timers, self.timers = self.timers, []
        for callback in timers:
            callback()
        return self.settle()

    def press(self, keys):
        """Keys separated by spaces, such as "s s down enter"."""
        for key in keys.split():
            prompt = self.controller.prompt
            if prompt and not prompt.takes(key):  # in place of Textual's Input
                typed = prompt.text + (" " if key == "space" else key * (len(key) == 1))
                typed = typed[:-1] if key == "backspace" else typed
                prompt.edit(typed, len(typed))
            else:
                self.controller.press(key)
            self.settle()
        return self

    def run(self, *commands):
        for command in commands:
            self.controller.popup = None
            self.controller.message = ("", "")
            self.controller.run(command)
            self.settle()
        return self

    def click(self, text, offset=0):
        """Click where some text first appears."""
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        self.controller.click(line.index(text) + offset, y)
        return self.settle()

    @property
    def text(self):
        """The grid, with what is being typed, and then the whole of any popup."""
        controller, width = self.controller, self.size[0] - 6
        text = controller.grid.text + (controller.prompt.text if controller.prompt else "")
        if popup := controller.popup:
            lines = ["".join(part for part, _ in line) for line in popup.lines(width)]
            wrapped = [part for line in lines for part in wrap(line, width)]
            return "\n".join([text, popup.title, *wrapped, popup.hint])
        return text

    @property
    def lines(self):
        return self.text.split("\n")

    @property
    def picked(self):
        """(data, gradient) of the selected node, as of the cursor."""
        moment, node = self.debugger.moment, self.controller.selection.node
        return moment.value(node), moment.grad(node, cleared=False).value
