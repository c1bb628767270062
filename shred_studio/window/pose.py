"""The Edit tab's rows for where an agent starts, which way it faces and how fast it goes."""

from shred_sim.scenario.model import Agent
from shred_studio.editor.session import Session
from shred_studio.window.widgets import XY_FORMS, Widgets


def heading_and_speed(session: Session) -> tuple[float, float]:
    """Of the selected agent. What it leaves open is as it was last played."""
    agent, r = session.selection.member(), session.results.rollouts
    if not isinstance(agent, Agent):
        return 0.0, 0.0
    played_mps = abs(float(r.speed[0, r.group.index(agent.name), 0])) if r and agent.name in r.group else 0.0
    return session.selection.pose(agent)[1], played_mps if agent.speed_mps is None else agent.speed_mps


def build_pose(session: Session, ui: Widgets, agent: Agent) -> None:
    change, (heading_deg, speed_mps) = session.selection.change, heading_and_speed(session)
    position = agent.position or tuple(session.selection.pose(agent)[0])
    ui.numbers("Position", position, lambda *xy: change("Move agent", "move", position=xy), "In metres.", XY_FORMS)
    tip = "Degrees from east, anticlockwise."
    ui.numbers("Heading", (heading_deg,), lambda h: change("Turn agent", "turn", heading_deg=h), tip, "%.1f°", 0.5)
    tip = "At the start."
    ui.numbers("Speed", (speed_mps,), lambda v: change("Set speed", "speed", speed_mps=v), tip, "%.1f m/s", 0.05)
