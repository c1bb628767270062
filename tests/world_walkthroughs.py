"""Map edits, signals and branches, authored from nothing by mouse and keyboard. Each runs in a process of its own."""

import dearpygui.dearpygui as dpg
import pytest

from authoring_walkthroughs import finish
from driver import Driver
from shred_sim.scene.model import Light
from walkthroughs import look_at


def one_step(w, gesture):
    before = w.session.editing.scenario
    gesture()
    after = w.session.editing.scenario
    w.key("ctrl+z")
    assert w.session.editing.scenario == before != after
    w.key("ctrl+y")
    assert w.session.editing.scenario == after


def roadworks(path, shot=lambda w, name: None):
    with Driver(path) as w:
        s = w.session
        w.settle()
        w.enter("Plays 0", 2)
        look_at(w, -290, -4, 2.4)
        w.key("l")
        w.click((-410, -5.6))
        w.click((-410, -1.8))
        look_at(w, -200, -4, 4)
        w.key("c")
        one_step(w, lambda: w.drag((-200, -6.3), (-185, -5.0), (-170, -6.0)))
        assert [y for _, y in s.editing.scenario.map_edits[0].close] == pytest.approx([-5.6] * 4, abs=1.9), "it snaps"
        w.key("s")
        for corner in ((-280, 1), (-150, 1), (-150, -9), (-280, -9)):
            w.click(corner)
        one_step(w, lambda: w.key("Return"))
        w.enter("Speed limit 0", "60 / 3.6")
        assert s.editing.scenario.map_edits[1].speed_limit_mps == 16.67
        w.key("o")
        w.click((-200, 40))
        assert "no lane is within 8 m" in w.text("edit warning 0") and "no lane" in w.text("note edit 2")
        shot(w, "astray")
        one_step(w, lambda: w.key("Delete"))
        w.key("v")
        w.click((-185, -5.6))
        one_step(w, lambda: w.drag((-185, -5.6), (-190, -5.6), (-195, -5.6)))
        assert s.editing.document.scene.map.closures[0].area.bounds[::2] == pytest.approx((-210, -180), abs=0.6)
        w.key("Escape")
        compare_without_the_closure(w)
        w.enter("Plays for 0", 40)
        finish(w, shot)


def compare_without_the_closure(w):
    s = w.session
    w.settle()
    w.click("Compare")
    w.click((-195, -5.6), button=3)
    assert w.text("context title") == "Closure"
    one_step(w, lambda: w.click("context Delete"))
    w.settle()
    before, after = w.app.map.panes
    assert dpg.get_value(before.title) == "Before" and "edited the map" in dpg.get_value(after.note)
    assert [len(s.painter_of(view.pane).scene.map.closures) for view in (before, after)] == [1, 0]
    w.key("a")
    w.click((-220, -1.8), pane=0)
    assert not s.editing.scenario.agents and "earlier fan-out" in w.text("status")
    w.key("d")
    assert [dpg.get_value(view.title) for view in w.app.map.panes] == ["Before"]
    w.key("ctrl+z")
    assert [dpg.get_value(view.title) for view in w.app.map.panes] == ["After"]
    w.click("Compare")
    w.key("v")
    w.key("Escape")


def retimed_junction(path, shot=lambda w, name: None):
    with Driver(path) as w:
        s = w.session
        w.settle()
        w.enter("Plays 0", 2)
        w.enter("Other traffic 0", 14)
        w.enter("Other traffic 1", 10)
        look_at(w, 0, 0, 8)
        w.click((4.2, -15))
        assert s.selection.light
        w.key("i")
        w.click((-18, -1.6))
        shown = s.selection.junction()
        assert shown.table.rows[shown.row].name == "west approach" and not s.editing.scenario.signals
        shot(w, "clicked")
        one_step(w, lambda: w.enter("phase 1 0", 6))
        w.enter("phase 5 0", 25)
        one_step(w, lambda: w.click("Start on green"))
        one_step(w, lambda: w.click("phase 5 light 1"))
        assert "the north approach and the east approach are both green 11 s into" in w.text("note junction 0")
        assert s.selection.junction().conflicting(4) == {0, 1, 3, 4, 6}
        shot(w, "conflict")
        w.click("phase 5 light 1")
        w.click("phase 5 light 1")
        one_step(w, lambda: w.click("phase 1 add"))
        table = s.selection.junction().table
        assert [phase.seconds for phase in table.phases] == [6, 5, 1, 3, 1, 25, 1, 3, 1]
        assert table.phases[5].states[0] == Light.RED and not s.editing.document.scene.edit_remarks
        w.click("phase 2 remove")
        finish(w, shot)


def branched_log(path, shot=lambda w, name: None):
    with Driver(path) as w:
        s = w.session
        w.settle()
        w.scrub(0.05)
        assert s.playback.moment < 0 and s.picture().log_alone
        shot(w, "history")
        w.scrub(4 / 9)
        while s.playback.moment != 30:
            w.key("Right" if s.playback.moment < 30 else "Left")
        w.click("Branch from here")
        w.frames(5)
        shot(w, "asked")
        w.click("dialog The log")
        assert s.editing.scenario.log_time_s == 4 and s.playback.span[0] == -40
        w.settle()
        w.click("tab Log")
        w.retype("Search the log", "moving 1670")
        w.until(lambda: w.text("Search the log") == "moving 1670", frames_after=8)
        w.click("log 1670")
        assert s.selection.member().track == "1670"
        shot(w, "listed")
        w.click("tab Actions")
        w.choose("Add an action", "Change speed")
        finish(w, shot)
