"""What a right click on the map, or in the list beside it, offers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from shred_sim.scenario.model import Agent, Flow, Point, Region
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.action_edits import is_zone
from shred_studio.editor.edits import AnyMember
from shred_studio.editor.session import Session
from shred_studio.editor.tool import Tool
from shred_studio.editor.toolbox import Toolbox
from shred_studio.editor.tools.agent import AgentTool
from shred_studio.editor.tools.brush import BrushTool
from shred_studio.editor.tools.eraser import EraserTool
from shred_studio.editor.tools.flow import FIRST_PER_HOUR, FlowTool
from shred_studio.editor.tools.goal import GoalTool
from shred_studio.editor.tools.path import PathTool
from shred_studio.editor.tools.ruler import RulerTool
from shred_studio.editor.tools.select import SelectTool
from shred_studio.editor.wording import agent_name


@dataclass(frozen=True)
class Entry:
    label: str
    icon: str
    action: Callable[[], object]
    shortcut: str = ""


@dataclass(frozen=True)
class Menu:
    title: str
    groups: list[list[Entry]]


class ContextMenus:
    def __init__(
        self, session: Session, tools: Toolbox, copy: Callable[[str], object], edit: Callable[[], object]
    ) -> None:
        """`copy` puts a text on the clipboard, and `edit` brings up the selection's form."""
        self._session, self._tools, self._copy, self._edit = session, tools, copy, edit

    def at(self, point: Point) -> Menu:
        """Selects what is there. On bare ground the selection stays, so that it can be sent there."""
        select = self._tools.all[SelectTool]
        assert isinstance(select, SelectTool)
        if not select.select_at(point):
            return Menu(_place_text(point), [self._sending(point), *self._adding(point), self._viewing(point)])
        menu = self.of_selection()
        return Menu(menu.title, [*menu.groups, self._viewing(point)])

    def of_selection(self) -> Menu:
        s = self._session
        if s.selection.light:
            return Menu("Traffic light", [self._of_light()])
        if (index := s.selection.map_edit) is not None:
            return Menu(s.editing.scenario.map_edits[index].kind.capitalize(), [self._editing("Delete")])
        return Menu(*self._of_member(s.selection.member()))

    def beside(self, point: Point) -> Menu:
        """For a pane that cannot be edited."""
        return Menu(_place_text(point), [self._viewing(point)])

    def _viewing(self, point: Point) -> list[Entry]:
        def measure() -> None:
            self._tools.choose(RulerTool)
            self._tools.press(point)

        return [
            Entry("Measure from here", RulerTool.icon, measure, RulerTool.shortcut),
            Entry("Zoom in here", "zoom-in", partial(self._session.camera.close_in_on, *point)),
            Entry("Copy the coordinates", "copy", partial(self._copy, "[{}, {}]".format(*edits.rounded(point)))),
        ]

    def _of_member(self, member: AnyMember | None) -> tuple[str, list[list[Entry]]]:
        """An agent of the map's own traffic is no member. One of a region or flow offers what its owner does."""
        s, r, row = self._session, self._session.results.rollouts, self._session.selection.row
        title, groups = member.name if member else "", list[list[Entry]]()
        if r is not None and row is not None:
            title, groups = agent_name(r, row), [[Entry("Follow it", "crosshair", self._follow)]]
        if member is None:
            return title, groups
        if isinstance(member, Region):
            corners = np.reshape(member.area.bounds, (2, 2))
            groups.append([Entry("Fit the region", "focus-2", partial(s.camera.frame, corners))])
            if is_zone(member):
                return title, [*groups, self._editing("Delete")]
            groups[-1] += [self._tool("Paint more", BrushTool, member.type), self._tool("Erase some", EraserTool)]
        directing = [self._tool("Set a goal…", GoalTool)] * (member.type != AgentType.OTHER)
        if not isinstance(member, Flow):
            directing.append(self._tool("Draw a path…", PathTool))
        if member.can_be_ego:
            is_ego = s.editing.scenario.ego == member.name
            label = "No longer the ego" if is_ego else "Make it the ego"
            directing.append(Entry(label, "star", partial(s.selection.set_ego, not is_ego)))
        owner = "" if isinstance(member, Agent) else " the region" if isinstance(member, Region) else " the flow"
        logged = isinstance(member, Agent) and member.track is not None
        return title, [*groups, directing, self._editing("Remove from the log" if logged else f"Delete{owner}", owner)]

    def _of_light(self) -> list[Entry]:
        s = self._session
        entries = [Entry("Edit its phases…", "traffic-lights", self._edit)]
        if s.editing.scenario.signals:
            entries.append(Entry("Reset its junction", "restore", s.selection.delete, "Delete"))
        return entries

    def _editing(self, delete: str, owner: str = "") -> list[Entry]:
        selection = self._session.selection
        return [
            Entry(f"Edit{owner}…", "adjustments-horizontal", self._edit),
            Entry(f"Duplicate{owner}", "copy", selection.duplicate, "Ctrl+D"),
            Entry(delete, "trash", selection.delete, "Delete"),
        ]

    def _sending(self, point: Point) -> list[Entry]:
        member = self._session.selection.member()
        if member is None or member.type == AgentType.OTHER or (isinstance(member, Region) and is_zone(member)):
            return []
        return [Entry(f"Send {member.name} here", GoalTool.icon, partial(self._use, GoalTool, point, member.type))]

    def _adding(self, point: Point) -> list[list[Entry]]:
        nouns = {
            AgentType.VEHICLE: ("a vehicle", "car"),
            AgentType.PEDESTRIAN: ("a pedestrian", "walk"),
            AgentType.CYCLIST: ("a cyclist", "bike"),
            AgentType.OTHER: ("an obstacle", "traffic-cone"),
        }
        return [
            [Entry(f"Add {noun}", icon, partial(self._use, AgentTool, point, k)) for k, (noun, icon) in nouns.items()],
            [
                Entry(f"Start a flow of {kind.label}s", FlowTool.icon, partial(self._use, FlowTool, point, kind))
                for kind in FIRST_PER_HOUR
            ],
        ]

    def _tool(self, label: str, tool: type[Tool], kind: AgentType | None = None) -> Entry:
        def choose() -> None:
            self._tools.choose(tool)
            self._tools.palette.type = kind or self._tools.palette.type

        return Entry(label, tool.icon, choose, tool.shortcut)

    def _use(self, tool: type[Tool], point: Point, kind: AgentType) -> None:
        """One click of it, after which the user's own tool is back."""
        tools, own = self._tools, type(self._tools.chosen)
        tools.palette.type = kind
        tools.choose(tool)
        try:
            tools.press(point)
            tools.release()
        finally:
            tools.choose(own)

    def _follow(self) -> None:
        s = self._session
        s.camera.followed, s.camera.framed = s.selection.isolated, True
        if not s.playback.playing:
            s.playback.toggle()


def _place_text(point: Point) -> str:
    return f"x {point[0]:.1f}, y {point[1]:.1f} m"
