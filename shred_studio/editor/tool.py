"""What a tool is. The tools themselves are in `tools/`, one to a file."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from shred_sim.scenario.model import Agent, Point, Region, Scenario
from shred_sim.scenario.presets import Preset
from shred_sim.scenario.styles import Style
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.session import Session
from shred_studio.editor.snapping import snapped

GRAB_PX = 10.0  # how near the pointer must be to take hold of a point
DRAG_PX = 4.0  # how far it must move for a click to become a drag
BRUSH_RADIUS_LIMITS_M = (0.5, 20.0)


@dataclass
class Palette:
    """The choices that the tools share."""

    type: AgentType = AgentType.VEHICLE
    radius_m: float = 3.0
    preset: Preset | None = None  # counts while it is of the chosen type
    style: Style = Style.NORMAL

    @property
    def fitting_preset(self) -> Preset | None:
        return self.preset if self.preset and self.preset.type == self.type else None

    @property
    def keys(self) -> dict[str, Any]:
        """Of a new member, beside its type."""
        return {"preset": self.fitting_preset, "style": Style.NORMAL if self.type == AgentType.OTHER else self.style}

    def choose_preset(self, preset: Preset | None) -> None:
        self.preset, self.type = preset, preset.type if preset else self.type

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


@dataclass(frozen=True)
class Label:
    centre: Point
    text: str
    chosen: bool = False


@dataclass(frozen=True)
class Tag:
    point: Point  # that it stands beside
    text: str


Mark = Line | Circle | Label | Tag


class Tool(ABC):
    """Points are in the map's frame."""

    label: ClassVar[str]
    shortcut: ClassVar[str]
    hint: ClassVar[str]
    icon: ClassVar[str] = "pencil"  # one of window/icons.py
    place: ClassVar[int]  # in the toolbar, the lowest first
    pans: ClassVar[bool] = False  # a press that starts no gesture pans the view, or else is a `click`
    edits: ClassVar[bool] = True  # otherwise it works in the pane of an earlier fan-out too

    def __init__(self, session: Session, palette: Palette) -> None:
        self.session, self.palette = session, palette

    @abstractmethod
    def press(self, point: Point, shift: bool) -> Gesture | None:
        """The left button went down."""

    def click(self, point: Point) -> None:
        """For a tool that `pans`: the button came up where it went down."""
        return

    def release(self, point: Point) -> None:
        """For a tool without gestures: the button came up."""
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
        heading_deg = round(float(np.degrees(np.arctan2(dy, dx))), 1)
        return replace(agent, heading_deg=edits.moved_number(agent.heading_deg, heading_deg))

    def placed(self, agent: Agent, freely: bool) -> Agent:
        return agent if freely else snapped(agent, self.session.editing.document.scene.map)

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
