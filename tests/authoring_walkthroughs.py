"""Scenarios with actions, authored from nothing by mouse and keyboard. Each runs in a process of its own."""

import pytest

from driver import Driver
from walkthroughs import look_at


def place(w, preset, *points):
    w.choose("Preset to add", preset)
    w.key("a")
    w.drag(*points)


def add_parameter(w, name, low, high):
    row = f"parameter {len(w.session.editing.scenario.parameters)}"
    w.click("Add parameter")
    w.retype(f"{row} name", name)
    w.enter(f"{row} 0", low)
    w.enter(f"{row} 1", high)


def finish(w, shot):
    w.settle()
    w.key("ctrl+s")
    assert not w.session.editing.document.modified and not w.session.notices.error
    shot(w, "done")


def child_darts_out(path, shot=lambda w, name: None):
    with Driver(path) as w:
        s = w.session
        w.settle()
        w.click("Occlusion")
        look_at(w, 55, 0, 10)
        place(w, "Car", (25, -0.9))
        w.enter("Speed 0", "40 / 3.6")
        w.click("Is the ego")
        assert s.selection.member().position == pytest.approx((25, -1.65), abs=0.06), "it snaps to the lane"
        w.choose("Preset to add", "Van")
        with w.holding("shift"):
            w.click((70, -3.6))
        assert s.selection.member().position == pytest.approx((70, -3.6), abs=0.06)
        w.choose("Driven by", "Stands still")
        place(w, "Child", (73.6, -4.2), (73.6, 0))
        w.choose("Driven by", "Script")
        w.enter("Speed 0", 0)
        shot(w, "placed")

        w.click("tab Actions")
        w.key("t")
        w.click((73.6, -2))
        w.click((73.6, 5))
        w.enter("Point 1 2", 3)
        w.key("z")
        w.drag((40, -1.65), (43, -1.65), (46, -1.65))
        w.choose("By", "car 1")
        w.key("v")
        before = s.editing.scenario
        w.drag((43, -3), (50, -3), (58, -3))
        w.drag((73.6, 5), (74, 6), (74.5, 7))
        assert s.editing.scenario.regions[0].area.bounds[0] == pytest.approx(55, abs=0.2)
        for key in ("ctrl+z", "ctrl+z"):
            w.key(key)
        assert s.editing.scenario == before, "each gesture is one step"
        for key in ("ctrl+y", "ctrl+y"):
            w.key(key)
        w.settle()
        assert w.text("action 1 text").startswith("when car 1 enters zone 1: follow a path to (74.")
        assert w.text("action 1 outcome").startswith("fired at")
        shot(w, "actions")

        w.click("list car 1")
        w.click("tab Edit")
        w.retype("Name", "car")
        assert s.editing.scenario.agents[2].actions[0].when.who == s.editing.scenario.ego == "car"
        finish(w, shot)


def cut_in(path, shot=lambda w, name: None):
    with Driver(path) as w:
        s = w.session
        w.settle()
        w.enter("Plays for 0", 10)
        w.enter("Plays 0", 8)
        look_at(w, 330, 8, 4)
        add_parameter(w, "gap", 12, 24)
        add_parameter(w, "speed", 90, 100)
        place(w, "Car", (400, 11))
        w.enter("Speed 0", "$sped")
        assert "unknown parameter 'sped'; did you mean 'speed'" in w.text("status")
        w.enter("Speed 0", "$speed / 3.6")
        w.click("Is the ego")
        place(w, "Van", (350, 8.4))
        w.enter("Speed 0", "$speed / 3.6 - 8")
        w.click("Driven by")
        s.selection.change("Turn agent", heading_deg=180)  # as when results arrive
        w.send("mousemove_relative", 0, 28 + 22 * 5)
        w.send("mousedown", 1)
        w.send("mouseup", 1)
        assert s.selection.member().controller == "script", "an open list stays open"
        shot(w, "placed")

        w.click("tab Actions")
        w.choose("Add an action", "Hand over")
        w.choose("When", "After the last action")
        w.choose("Add an action", "Change lane")
        w.click("Earlier")
        w.choose("When", "A gap falls to")
        w.enter("Gap 0", "$gap")
        w.choose("Side", "Right")
        w.enter("Within 0", 2.5)
        w.retype("parameter 0 name", "room")
        assert w.text("action 1 text") == "when the gap to car 1 falls to $room m: change lane right in 2.5 s"
        assert w.text("action 2 text") == "1 s after that: hand over to the policy"
        w.settle()
        assert s.results.rollouts.valid.shape == (8, 2, 101) and w.text("action 1 outcome").startswith("fired at")
        finish(w, shot)
