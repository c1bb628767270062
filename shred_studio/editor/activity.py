"""What the status bar says is under way, and how that is cancelled."""

from collections.abc import Callable

from shred_studio.editor.messages import Status
from shred_studio.editor.session import Session
from shred_studio.editor.wording import counted

Activity = tuple[Status, Callable[[], None] | None]


def activity(session: Session) -> Activity:
    """Of several, the one that the user is likeliest to be waiting for."""
    dispatcher, results, status = session.dispatcher, session.results, session.notices.shown
    if export := session.exporter.running:
        cancel = session.exporter.cancel if export.cancellable else None
        return Status(f"Writing {export.path.name}…", export.progress), cancel
    if dispatcher.playing:
        share = session.notices.status.progress or 0.0
        return Status(status.text or "Playing…", share), dispatcher.cancel_playing if share < 1 else None
    if status.text:
        return status, None
    if study := results.running:
        played = Status(f"{study.played:,} of {counted(study.total, 'rollout')}…", study.played / study.total)
        return played, dispatcher.cancel_study
    if results.replay:
        return Status("This replay leaves the scenario as it is. Esc returns to the fan-out."), None
    if (
        not dispatcher.fanned
        and dispatcher.worker.job is None
        and session.options.automatic
        and not session.editing.draft
    ):
        return Status("The scenario has not been played as it now is. F5 plays it."), None
    return status, None
