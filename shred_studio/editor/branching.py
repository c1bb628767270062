"""Branching from the playhead."""

from shred_sim.errors import InputError
from shred_sim.scenario.branching import branch_log, branch_rollout, dropped_between
from shred_sim.scene.model import DT_S
from shred_studio.editor.session import Session


def log_time_here(session: Session) -> float | None:
    """Of the playhead, if the scenario starts from a log that reaches so far."""
    first, last = session.playback.log_span or (0, -1)
    moment = session.playback.moment
    return round((moment - first) * DT_S, 1) if first <= moment <= last else None


def start_log_at(session: Session, log_time_s: float, gesture: object = None) -> None:
    document = session.editing.document
    before = document.scenario
    session.editing.commit("Branch from the log", branch_log(before, document.scene, log_time_s), gesture)
    session.playback.scrub(0.0)
    said = f"The scenario now starts at {log_time_s:g} s of the log.", dropped_between(before, document.scenario)
    session.notices.note(" ".join(filter(None, [*said, "Ctrl+Z undoes it."])))


def branch_from_rollout(session: Session) -> None:
    document, playback, rollouts = session.editing.document, session.playback, session.results.rollouts
    if session.results.replay:
        raise InputError("A replay of a sweep or search is not this scenario's. Press Esc to return to the fan-out.")
    if rollouts is None or not session.dispatcher.current:
        raise InputError("Wait for the rollouts of the scenario as it now is, or play them with F5.")
    moment = f"rollout {playback.lead + 1} was at {playback.step * DT_S:.1f} s"
    branch = branch_rollout(document.scenario, document.scene, rollouts, playback.lead, playback.step)
    session.editing.commit("Branch from a rollout", branch)
    session.selection.select(None)
    playback.rollout = None
    playback.scrub(0.0)
    session.notices.note(f"The scenario now starts where {moment}. Save as keeps the original; Ctrl+Z undoes it.")
