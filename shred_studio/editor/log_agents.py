"""The log's agents as a list that can be searched."""

from dataclasses import dataclass

import numpy as np

from shred_sim.scene.model import DT_S, AgentType, Log
from shred_studio.editor.session import Session
from shred_studio.editor.wording import speed_text

_MOVING_MPS = 0.5


@dataclass(frozen=True)
class LogAgent:
    track: int
    source_id: str
    type: AgentType
    step: int  # of the log: the current one, or else the nearest at which it is there
    note: str


def log_agents(log: Log, search: str) -> list[LogAgent]:
    """Those whose id, type or note has every word. First come those who are there at the start, the fastest first."""
    now, found = log.current_step, []
    for track in np.flatnonzero(log.valid.any(axis=1)).tolist():
        seen = np.flatnonzero(log.valid[track])
        step = int(seen[np.abs(seen - now).argmin()])
        speed_mps, kind = float(np.linalg.norm(log.velocity[track, step])), AgentType(log.type[track])
        note = f"moving, {speed_text(speed_mps)}" if speed_mps > _MOVING_MPS else "standing"
        note = (
            note
            if step == now
            else f"later, from {step * DT_S:.1f} s"
            if step > now
            else f"gone at {step * DT_S:.1f} s"
        )
        note += ", ego" * (track == log.ego) + ", scored" * (track in log.evaluated)
        agent = LogAgent(track, log.source_id[track], kind, step, note)
        if all(word in f"{agent.source_id} {kind.label} {note}".lower() for word in search.lower().split()):
            found.append(((step != now, track != log.ego, abs(step - now), -speed_mps), agent))
    return [agent for _, agent in sorted(found, key=lambda entry: entry[0])]


def show_log_agent(session: Session, agent: LogAgent) -> None:
    """One who is not there at the start cannot be edited, and is shown at the nearest moment at which it is."""
    log, edits = session.editing.document.scene.log, session.editing.scenario.track_edits
    assert log is not None
    name = next((edit.name for edit in edits if edit.track == agent.source_id), f"track {agent.source_id}")
    session.selection.select(name if agent.step == log.current_step else None, agent.source_id)
    session.playback.scrub((agent.step - log.current_step) * DT_S)
    member, (x, y) = session.selection.member(), log.position[agent.track, agent.step, :2].tolist()
    session.camera.close_in_on(*(getattr(member, "position", None) or (x, y)))
    session.camera.framed = True
