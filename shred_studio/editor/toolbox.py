"""Finds the tools, and leads the pointer to the chosen one."""

import importlib
import inspect
import pkgutil

from shred_sim.scenario.model import Point
from shred_studio.editor import tools
from shred_studio.editor.session import Session
from shred_studio.editor.tool import DRAG_PX, Gesture, Palette, Tool

_STEP_PX = 1.0  # the least distance between the points of a drag


def tool_classes() -> list[type[Tool]]:
    """All that the files in `tools/` define, in the toolbar's order."""
    found: set[type[Tool]] = set()
    for file in pkgutil.iter_modules(tools.__path__):
        module = importlib.import_module(f"{tools.__name__}.{file.name}")
        for _, candidate in inspect.getmembers(module, inspect.isclass):
            if issubclass(candidate, Tool) and not inspect.isabstract(candidate):
                found.add(candidate)
    return sorted(found, key=lambda tool: (tool.place, tool.label))


class Toolbox:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.palette = Palette()
        self.all = {kind: kind(session, self.palette) for kind in tool_classes()}
        self.chosen = next(iter(self.all.values()))
        self._gesture: Gesture | None = None
        self._path: list[Point] = []

    def choose(self, kind: type[Tool]) -> None:
        self.cancel()
        self.chosen = self.all[kind]

    def cancel(self) -> bool:
        """Returns whether anything was under way."""
        editing = self._session.editing
        drafting = editing.draft is not None
        self._gesture = editing.draft = None
        return self.chosen.cancel() or drafting

    def press(self, point: Point, shift: bool = False) -> bool:
        """Whether the tool takes the drag that may follow; if not, it pans the view."""
        self._gesture, self._path = self.chosen.press(point, shift), [point]
        if self._gesture and not self._gesture.needs_drag:
            self._draft(self._gesture)
        return self._gesture is not None or not self.chosen.pans

    def drag(self, point: Point) -> None:
        least_px = _STEP_PX if self._session.editing.draft else DRAG_PX
        if self._path and self._session.camera.pixels_between(point, self._path[-1]) >= least_px:
            self._path.append(point)
            if self._gesture:
                self._draft(self._gesture)

    def release(self) -> None:
        editing = self._session.editing
        if self._gesture and editing.draft:
            editing.commit(self._gesture.label, editing.draft)
        elif self._path:
            self.chosen.release(self._path[-1])
        self._gesture = editing.draft = None

    def _draft(self, gesture: Gesture) -> None:
        self._session.editing.draft = gesture.edit(self._path)
        self._session.playback.scrub(0.0)
        self._session.camera.framed = True  # the map must not move under the pointer
