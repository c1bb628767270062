"""Drives the real window under Xvfb with real mouse and keyboard events."""

import os
import subprocess
import time
from contextlib import contextmanager

import dearpygui.dearpygui as dpg
import numpy as np
from PIL import ImageGrab

from shred_sim.scenario.sources import open_scenario
from shred_studio.editor.document import Document
from shred_studio.editor.session import Session
from shred_studio.window.app import App
from shred_studio.window.number_fields import TYPED


@contextmanager
def virtual_display(size=(1920, 1080)):
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", str(writer), "-screen", "0", f"{size[0]}x{size[1]}x24", "-nolisten", "tcp"]
    server = subprocess.Popen(command, pass_fds=[writer], stderr=subprocess.DEVNULL)
    os.close(writer)
    try:
        with os.fdopen(reader) as number:
            yield ":" + number.readline().strip()
    finally:
        server.terminate()
        server.wait()


class Driver:
    def __init__(self, source, size=(1280, 720), policy=None, as_copy=False):
        self.session = Session(Document.open(open_scenario(source), str(source), as_copy), policy)
        self.app = App(self.session, None if as_copy else str(source), size)
        self.frame_times = []
        self.frames(5)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.screenshot("failure.png")
        self.app.close()

    def frames(self, count=4):
        for _ in range(count):
            started = time.perf_counter()
            self.app.frame()
            self.frame_times.append(time.perf_counter() - started)

    def until(self, condition, seconds=120, frames_after=4):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"timed out; the window says: {self.session.notices.error!r}"
            self.frames(1)
            time.sleep(0.05)
        self.frames(frames_after)

    def settle(self):
        """Wait for the fan-out of the scenario as it now is."""
        s = self.session
        self.frames(2)
        self.until(
            lambda: (
                s.notices.error
                or (s.dispatcher.current and s.results.judged is not None and s.dispatcher.worker.job is None)
            )
        )
        assert not s.notices.error

    def send(self, *arguments, frames=3):
        subprocess.run(["xdotool", *map(str, arguments)], check=True)
        self.frames(frames)

    def map_corner(self, pane=-1):
        return [round(side) for side in dpg.get_item_rect_min(self.app.map.panes[pane].canvas)]

    def move(self, target, frames=2, pane=-1):
        """To a widget's name, or to a point of the world."""
        if isinstance(target, str):
            item = self.app.ui.named[target]
            assert dpg.get_item_state(item).get("visible", True), f"{target} is not on the screen"
            x, y = np.add(dpg.get_item_rect_min(item), np.minimum(np.divide(dpg.get_item_rect_size(item), 2), 40))
        else:
            pixel = self.session.camera.view.to_pixels(np.array(target, float))
            assert (pixel > 0).all() and (
                pixel < (self.session.camera.view.width, self.session.camera.view.height)
            ).all()
            x, y = pixel + self.map_corner(pane)
        self.send("mousemove", round(x), round(y), frames=frames)

    def click(self, target, button=1, pane=-1):
        self.move(target, pane=pane)
        self.send("mousedown", button, frames=2)
        self.send("mouseup", button, frames=4)

    def drag(self, *points, button=1):
        self.move(points[0])
        self.send("mousedown", button)
        for point in points[1:]:
            self.move(point)
        self.send("mouseup", button)

    def key(self, combination):
        for way, keys in (("keydown", combination.split("+")), ("keyup", combination.split("+")[::-1])):
            self.send(way, "--delay", 0, *keys, frames=1)
        self.frames(6)

    def type(self, text):
        self.send("type", "--delay", 0, "--", text, frames=4)

    def enter(self, field, text):
        """Type a value into a field that can also be dragged."""
        self.move(field)
        self.send("keydown", "ctrl")
        self.click(field)
        self.send("keyup", "ctrl")
        self.type(str(text))
        self.key("Return")
        self.until(lambda: not dpg.does_item_exist(TYPED), 10, frames_after=2)  # a frame takes in few letters

    def choose(self, combo, place):
        """Pick an entry of a drop-down list by its place or its text."""
        self.click(combo)
        item, px = self.app.ui.named[combo], self.app.ui.px
        (x, y), height = dpg.get_item_rect_min(item), dpg.get_item_rect_size(item)[1]
        entries = dpg.get_item_configuration(item)["items"]
        tall = px(11 + 22 * len(entries))
        top = y + height if y + height + tall < dpg.get_viewport_client_height() else y - tall
        self.send("mousemove", x + 30, top + px(16 + 22 * (entries.index(place) if place in entries else place)))
        self.send("mousedown", 1, frames=2)
        self.send("mouseup", 1, frames=5)

    def scrub(self, share):
        """Click the timeline, so far along it."""
        item = self.app.ui.named["Time"]
        x, y = np.add(dpg.get_item_rect_min(item), np.multiply(dpg.get_item_rect_size(item), (share, 0.5)))
        self.send("mousemove", round(x), round(y))
        self.send("mousedown", 1, frames=2)
        self.send("mouseup", 1, frames=4)

    def move_on_timeline(self, row, step):
        view = self.app.timeline.view
        x, y = np.add(dpg.get_item_rect_min(view.canvas), (view.layout.x_of(step), np.mean(view.layout.rows[row])))
        self.send("mousemove", round(x), round(y))

    def click_plot(self, point):
        """A point of the plot beside the table, in its units. Two places of the pointer give the scale."""
        item = self.app.ui.named["chart"]
        pixels = np.round(dpg.get_item_rect_min(item) + np.outer((0.4, 0.6), dpg.get_item_rect_size(item))).astype(int)
        places = []
        for pixel in pixels:
            self.send("mousemove", *pixel)
            places.append(np.array(dpg.get_plot_mouse_pos()))
        pixel = pixels[0] + (point - places[0]) * (pixels[1] - pixels[0]) / (places[1] - places[0])
        self.send("mousemove", *np.round(pixel).astype(int))
        self.send("mousedown", 1, frames=2)
        self.send("mouseup", 1, frames=4)

    def retype(self, name, text):
        """Replace a text."""
        self.click(name)
        self.key("ctrl+a")
        self.type(text)
        self.key("Return")

    @contextmanager
    def holding(self, key):
        self.send("keydown", key)
        yield
        self.send("keyup", key)

    def answer_file(self, path):
        self.until(lambda: dpg.does_item_exist(self.app.ui.named.get("file name", 0)), 10)
        self.click("file name")
        self.key("ctrl+a")
        self.type(str(path))
        self.until(lambda: dpg.get_value(self.app.ui.named["file name"]) == str(path), 30)
        self.key("Return")

    def enabled(self, name):
        return dpg.is_item_enabled(self.app.ui.named[name])

    def width(self, name):
        return dpg.get_item_rect_size(self.app.ui.named[name])[0]

    def shows(self, name):
        return dpg.is_item_visible(self.app.ui.named[name])

    def text(self, name):
        return dpg.get_value(self.app.ui.named[name])

    def screenshot(self, path):
        time.sleep(0.2)
        self.frames()
        ImageGrab.grab(
            (0, 0, dpg.get_viewport_client_width(), dpg.get_viewport_client_height()), xdisplay=os.environ["DISPLAY"]
        ).save(path)
