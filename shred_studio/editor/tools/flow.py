"""Places the entry of a flow."""

from shred_sim.scenario.model import Flow, Point
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.tool import Gesture, Tool

# Our choice: steady traffic that one lane or footway takes without a backlog.
FIRST_PER_HOUR = {AgentType.VEHICLE: 600.0, AgentType.PEDESTRIAN: 600.0, AgentType.CYCLIST: 300.0}


class FlowTool(Tool):
    label = "Flow"
    icon = "login-2"
    shortcut = "L"
    hint = "Click where vehicles, pedestrians or cyclists should keep entering. The Edit tab has the rate."
    place = 60

    def press(self, point: Point, shift: bool) -> Gesture | None:
        kind = self.palette.type
        if kind not in FIRST_PER_HOUR:
            self.session.notices.error = "Obstacles do not flow. Choose vehicles, pedestrians or cyclists first."
            return None
        name = edits.free_name(self.scenario, f"{kind.label} flow")
        flow = Flow(
            name=name, type=kind, origin=edits.rounded(point), per_hour=FIRST_PER_HOUR[kind], **self.palette.keys
        )
        self.session.selection.select(name)
        return Gesture("Place flow", lambda path: edits.put(self.scenario, edits.with_origin(flow, path[-1])))
