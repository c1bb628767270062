"""Places one agent or obstacle."""

from shred_sim.scenario.model import Agent, Controller, Point
from shred_sim.scene.model import AgentType
from shred_studio.editor import edits
from shred_studio.editor.tool import Gesture, Tool


class AgentTool(Tool):
    label = "Agent"
    icon = "car"
    shortcut = "A"
    hint = "Click to place one agent or obstacle; drag to point it. With Shift it does not snap to the lane."
    place = 50

    def press(self, point: Point, shift: bool) -> Gesture:
        kind = self.palette.type
        still = kind == AgentType.OTHER
        agent = Agent(
            name=edits.free_name(self.scenario, "obstacle" if still else self.palette.fitting_preset or kind.label),
            type=kind,
            position=edits.rounded(point),
            controller=Controller.STILL if still else Controller.POLICY,
            **self.palette.keys,
        )
        agent = self.placed(agent, freely=shift)
        self.session.selection.select(agent.name)
        return Gesture("Place agent", lambda path: edits.put(self.scenario, self.turned(agent, point, path[-1])))
