"""Gives the selected member a goal point or a waypoint."""

from shred_sim.scenario.model import Point
from shred_studio.editor import edits
from shred_studio.editor.tool import Gesture, Tool


class GoalTool(Tool):
    label = "Goal"
    icon = "flag"
    shortcut = "G"
    hint = "Click where the selected region, agent or flow should go. Shift adds a waypoint."
    place = 70

    def press(self, point: Point, shift: bool) -> Gesture | None:
        member = self.session.selection.member()
        if member is None:
            self.session.notices.error = "Select a region, an agent or a flow first; then click where it should go."
            return None
        index = len(member.goal.points) if shift else None
        return Gesture(
            "Set goal", lambda path: edits.put(self.scenario, edits.with_goal_point(member, path[-1], index))
        )
