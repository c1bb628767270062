"""What a tool is. The tools themselves are in `tools/`, one to a file."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from shred_sim.scenario.model import Agent, Point, Region, Scenario
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.session import Session

GRAB_PX = 10.0  # how near the pointer must be to take hold of a point
DRAG_PX = 4.0  # how far it must move for a click to become a drag
BRUSH_RADIUS_LIMITS_M = (0.5, 20.0)


@dataclass
class Palette:
    """The choices that the tools share."""

    type: AgentType = AgentType.VEHICLE
    radius_m: float = 3.0

    def scale_radius(self, factor: float) -> None:
        self.radius_m = float(np.clip(self.radius_m * factor, *BRUSH_RADIUS_LIMITS_M))


@dataclass(frozen=True)
class Gesture:
    """One step of the history. It is drafted while the button is down, and committed when it is released."""

    label: str
    edit: Callable[[list[Point]], Scenario]  # of the points that the pointer has passed
    needs_drag: bool = False  # a mere click changes nothing


@dataclass(frozen=True)
class Line:
    points: list[Point]
    type: AgentType | None = None  # whose colour it has; otherwise that of text


@dataclass(frozen=True)
class Circle:
    centre: Point
    radius_px: float
    type: AgentType | None = None
    filled: bool = False


Mark = Line | Circle


class Tool(ABC):
    """Points are in the map's frame."""

    label: ClassVar[str]
    shortcut: ClassVar[str]
    hint: ClassVar[str]
    place: ClassVar[int]  # in the toolbar, the lowest first
    pans: ClassVar[bool] = False  # a press that starts no gesture pans the view, or else is a `click`

    def __init__(self, session: Session, palette: Palette) -> None:
        self.session, self.palette = session, palette

    @abstractmethod
    def press(self, point: Point, shift: bool) -> Gesture | None:
        """The left button went down."""

    def click(self, point: Point) -> None:
        """For a tool that `pans`: the button came up where it went down."""
        return

    def confirm(self) -> None:
        """Enter was pressed."""
        return

    def cancel(self) -> bool:
        """Drop what has been begun over several presses. Returns whether there was anything."""
        return False

    def marks(self, pointer: Point, hovering: bool) -> list[Mark]:
        """What to draw over the map."""
        return []

    @property
    def scenario(self) -> Scenario:
        """As last committed, and so the same throughout a gesture."""
        return self.session.editing.document.scenario

    def near(self, a: Point | np.ndarray, b: Point | np.ndarray) -> bool:
        return self.session.camera.pixels_between(a, b) < GRAB_PX

    def turned(self, agent: Agent, centre: Point | np.ndarray, towards: Point) -> Agent:
        if self.near(centre, towards):
            return agent
        dx, dy = np.subtract(towards, centre)
        return replace(agent, heading_deg=round(float(np.degrees(np.arctan2(dy, dx))), 1))

    def selected_region(self) -> str | None:
        member = self.session.selection.member()
        return member.name if isinstance(member, Region) else None

    def select_region_to_paint(self) -> str:
        """The selected region if it has the palette's type, and otherwise a new one."""
        member, kind = self.session.selection.member(), self.palette.type
        if isinstance(member, Region) and member.type == kind:
            name = member.name
        else:
            name = edits.free_name(self.scenario, "obstacles" if kind == AgentType.OTHER else f"{kind.label}s")
        self.session.selection.select(name)
        return name
