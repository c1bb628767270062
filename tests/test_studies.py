"""The window's tables, plots, sweeps, searches and replays, without the window. The real worker plays them."""

import csv
import queue
import shlex
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from builders import TOWARDS_A_STANDING_CAR
from shred_learn.evaluation.safety import safety_table
from shred_learn.experiments.results import SUMMARISED
from shred_sim.errors import InputError
from shred_sim.scenario.checks import Checks
from shred_sim.scenario.ranges import Range
from shred_sim.scenario.reader import read_scenario
from shred_sim.table import Table
from shred_studio.editor import check_edits, dispatcher
from shred_studio.editor.charts import Scale, scatter
from shred_studio.editor.document import Document
from shred_studio.editor.messages import Found
from shred_studio.editor.serving import Server
from shred_studio.editor.session import Session
from shred_studio.editor.sheet import Rate, Sheet, Sorting
from shred_studio.editor.worker import Worker
from shred_studio.render.sweep_plot import sweep_plot

CLOSING_M = 34.5  # three seconds at 10 m/s, and a car's length


class LocalWorker(Worker):
    """It works in this process, when told to. `meanwhile` stands for the user, and sees each reply."""

    def _start(self):
        self._inbox, self._outbox = queue.SimpleQueue(), queue.SimpleQueue()
        self._process = SimpleNamespace(is_alive=lambda: True)
        requests = SimpleNamespace(poll=lambda: not self._outbox.empty(), recv=self._outbox.get)
        self.work_off = Server(requests, SimpleNamespace(send=self._reply)).work_off
        self.meanwhile = lambda reply: None

    def _reply(self, numbered):
        self._inbox.put(numbered)
        self.meanwhile(numbered[1])

    def close(self):
        pass


@pytest.fixture
def s(monkeypatch, tmp_path):
    monkeypatch.setattr(dispatcher, "Worker", LocalWorker)
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "my case.yaml").write_text(TOWARDS_A_STANDING_CAR + "rollouts: 8\n")
    session = Session(Document.open(read_scenario(path), str(path)), "constant-velocity")
    session.tables.show("fan-out")
    settle(session)
    yield session
    session.close()


def settle(s):
    s.tick(0.0)
    for _ in range(3):  # a fan-out, its table, and what the ego observes
        s.dispatcher.worker.work_off()
        s.tick(0.0)
    assert not s.notices.error


def start(s, kind):
    s.studies.kind = kind
    s.studies.start()
    s.tables.show(kind)
    settle(s)
    return s.results.studies[kind]


def edit(s, **changes):
    s.editing.commit("Edit", replace(s.editing.scenario, **changes))


def at_the_first_rows(s, act):
    def meanwhile(reply):
        if isinstance(reply, Found) and reply.result.table:
            s.dispatcher.worker.meanwhile = lambda reply: None
            s.tick(0.0)
            act()
            s.tick(0.0)

    s.dispatcher.worker.meanwhile = meanwhile


def test_the_table_says_what_each_rollout_drew_and_how_it_ended(s):
    sheet, gap = s.tables.sheet, s.results.fan.parameter_gap
    assert [column.name for column in sheet.columns[:5]] == ["#", "collision", "min_ttc_s", "min_gap_m", "gap"]
    assert sheet.values("min_gap_m") == pytest.approx(np.maximum(gap - CLOSING_M, 0), abs=0.01)
    assert sheet.failed.tolist() == (gap < CLOSING_M).tolist() and 0 < sheet.failed.sum() < 8
    assert sheet.is_alarming(gap.argmin(), "collision") and "collisions" not in sheet.figures
    assert sheet.rates[0].value == f"{(gap < CLOSING_M).mean():.0%}"
    assert [sheet.text(int(row), "collided_with") for row in (gap.argmin(), gap.argmax())] == ["standing", ""]


def test_sorting_puts_the_worst_first_and_the_missing_last_and_is_saved(s):
    sheet, sorting = s.tables.sheet, s.tables.sorting
    hits = np.flatnonzero(sheet.failed)
    soonest_first = hits[s.results.fan.parameter_gap[hits].argsort()].tolist()
    for expected in (soonest_first, soonest_first[::-1]):
        sorting.toggle("collision_time_s")
        assert sorting.order(sheet)[: len(hits)].tolist() == expected
    s.tables.save_csv(Path("table.csv"))
    saved = csv.DictReader(Path("table.csv").read_text().splitlines())
    assert [int(row["rollout"]) for row in saved] == sorting.order(sheet).tolist()


def test_a_point_of_the_scatter_replays_its_rollout_from_before_the_collision(s):
    chart, gap = s.tables.chart, s.results.fan.parameter_gap
    latest = int(np.where(gap < CLOSING_M, gap, 0).argmax())
    assert chart.row_at((gap[latest], 0), (4000, 200)) == latest and chart.row_at((0, 0), (400, 200)) is None
    s.replays.play_row(latest)
    assert s.playback.rollout == s.replays.chosen_row == latest and s.playback.playing
    assert s.playback.time_s == pytest.approx((gap[latest] - 4.5) / 10 - 2, abs=0.11)
    s.tick(0.5)
    assert s.camera.view.x == pytest.approx(-80 + s.playback.step, abs=0.01)


def test_a_long_time_to_collision_does_not_flatten_the_plot():
    values = np.array([0, 5, 900, np.inf, np.nan])
    scale = Scale.of("", values, "min_ttc_s")
    assert scale.placed(values) == pytest.approx([0, 5, 6, 6, np.nan], nan_ok=True) and scale.ticks[-1] == ("≥ 10", 6)


def test_checks_judge_the_rollouts_anew_without_playing_them_again(s):
    fan = s.results.fan
    s.editing.commit("Check", check_edits.set_limit(s.editing.scenario, "min_gap_m", 100))
    settle(s)
    assert s.results.fan is fan and s.tables.sheet.failed.all() and s.tables.sheet.is_alarming(0, "min_gap_m")


@pytest.mark.parametrize("check", check_edits.CHECK_NAMES)
def test_every_check_can_be_added_and_removed(check, tmp_path):
    (tmp_path / "case.yaml").write_text(TOWARDS_A_STANDING_CAR)
    added = check_edits.add_check(read_scenario(tmp_path / "case.yaml"), check)
    assert list(added.checks.limits) == [check] and check_edits.remove_check(added, check).checks == Checks()
    if check_edits.limit_format(check):
        assert check_edits.set_limit(added, check, -3).checks.limits == {check: 0}


def test_another_agent_is_measured_on_request(s):
    s.tables.wanted_agent = "standing"
    settle(s)
    assert not s.tables.sheet.values("progress_m").any() and "ego" in s.tables.sheet.values("collided_with")


def test_a_scenario_without_an_ego_says_why_it_has_no_table_or_search(s):
    edit(s, agents=(), ego=None)
    settle(s)
    assert s.tables.sheet is None and "has no ego" in s.tables.absence
    study = start(s, "search")
    assert study.state == "failed" and "has no ego" in study.error


def test_a_sweep_gives_a_curve_or_a_heat_map(s):
    s.studies.set_axis("gap", 10, 50, 5)
    assert start(s, "sweep").summary == "Played 20 rollouts."
    assert s.tables.chart.xy.tolist() == [[10, 100], [20, 100], [30, 100], [40, 0], [50, 0]]
    assert s.tables.sheet.rates[0] == Rate("Collision", "60%", "") and s.tables.sheet.column("gap").label == "$gap"
    s.studies.choose(1, "speed")
    s.studies.set_axis("speed", 5, 10, 2)
    start(s, "sweep")
    chart = s.tables.chart
    assert chart.badness.tolist() == [gap < 4.5 + 3 * speed for gap, speed in chart.xy]
    row = s.tables.sheet.table.row(chart.row_at((33, 6), (400, 200)))
    assert (row["gap"], row["speed"]) == (30, 5)


def test_the_window_and_the_command_plot_the_same_means_and_intervals(s):
    edit(s, parameters={"gap": Range(10, 50), "speed": Range(5, 12)})
    s.studies.set_axis("gap", 20, 35, 2)
    s.studies.set_rollouts(6)
    found = start(s, "sweep").found
    s.tables.set_axis("y", "min_gap_m")
    chart, gaps_m = s.tables.chart, found.table["min_gap_m"].reshape(2, 6)
    assert chart.xy[:, 1] == pytest.approx(gaps_m.clip(max=10).mean(axis=1))
    _, wide = found.estimates("min_gap_m")
    assert chart.band.tolist() == [[0, 0], [wide.low, wide.high]] and wide.value == pytest.approx(chart.xy[1, 1])
    assert chart.xy.tolist() == sweep_plot(found, ["min_gap_m"]).axes[0].lines[-1].get_xydata().tolist()
    assert set(s.tables.choices("y").values()) == set(SUMMARISED)


def test_the_table_gives_a_speed_in_km_h_too(s):
    sheet = Sheet(Table(s.tables.sheet.table | {"impact_speed_mps": np.array([10.0, np.nan] * 4)}), Checks())
    assert [sheet.text(row, "impact_speed_mps") for row in (0, 1)] == ["10.00 (36)", "–"]
    assert sheet.column("impact_speed_mps").unit == "m/s (km/h)"


def test_a_rollout_without_the_ego_is_not_shown_as_a_pass(s):
    table = s.tables.sheet.table
    absent = int(table["collision"].argmin())
    sheet, sorting = Sheet(Table(table | {"present": np.arange(8) != absent}), Checks()), Sorting()
    assert sheet.texts(absent)[1:3] == ["no ego", "–"] and absent not in scatter(sheet, "gap", "collision").rows
    assert sheet.rates[0].value == f"{table['collision'].sum() / 7:.0%}"
    for _ in range(2):
        sorting.toggle("failed")
        assert sorting.order(sheet)[-1] == absent


@pytest.mark.parametrize("kind", ["sweep", "search"])
def test_a_replay_is_its_row_even_after_an_edit_and_leaves_the_scenario_alone(s, kind):
    s.options.use_policy(None)
    s.studies.set_budget(12)
    study = start(s, kind)
    edit(s, seed=5)
    settle(s)
    assert "edited" in s.tables.caveat
    scenario, fan = s.editing.scenario, s.results.fan
    s.replays.play_row(10)
    settle(s)
    (replayed,) = safety_table(s.results.rollouts, s.results.replay.job.scenario).rows()
    for figure in ("progress_m", "min_gap_m", "max_jerk_mps3"):
        assert replayed[figure] == pytest.approx(study.found.table[figure][10], abs=0.01)
    assert s.editing.scenario is scenario and s.replays.chosen_row == 10 and s.visible_sight()
    s.replays.show_rollout(None)
    assert s.results.rollouts is fan
    s.options.use_policy(None, stamp=1)
    with pytest.raises(InputError, match="newer checkpoint"):
        s.replays.play_row(10)


def test_cancelling_keeps_what_was_played(s):
    s.studies.set_rollouts(10)
    at_the_first_rows(s, s.dispatcher.cancel_study)
    assert start(s, "sweep").summary == "Played 32 of 100 rollouts, then cancelled."
    assert s.tables.sheet.row_count == 32 and len(s.tables.chart.xy) == 4


def test_an_edit_is_played_while_a_sweep_goes_on(s):
    s.studies.set_rollouts(10)
    progress = []

    def edit_and_watch():
        edit(s, seed=5)
        s.dispatcher.worker.meanwhile = lambda _: (s.tick(0.0), progress.append((s.dispatcher.current, played())))

    def played():
        return s.results.studies["sweep"].played

    at_the_first_rows(s, edit_and_watch)
    table = start(s, "sweep").found.table
    assert (True, 32) in progress and table.row_count == 100
    assert table["min_gap_m"] == pytest.approx(np.maximum(table["gap"] - CLOSING_M, 0), abs=0.01)


def test_a_grid_that_is_refused_leaves_the_last_sweep(s):
    study = start(s, "sweep")
    s.studies.set_axis("gap", 30, 20, 5)
    with pytest.raises(InputError, match="range of gap"):
        s.studies.start()
    assert s.results.studies["sweep"] is study


def test_a_saved_failure_fails_its_command(s, cli):
    s.studies.set_budget(8)
    study = start(s, "search")
    command = s.studies.save_failure(study, study.found.failures[0].row, Path("a failure.yaml"))
    status, out, _ = cli(*shlex.split(command)[1:])
    assert status == 1 and "collisions" in out


def test_the_command_names_the_file_only_while_that_holds_the_scenario(s, tmp_path):
    words = shlex.split(s.studies.command("min_gap_m"))
    assert words[1:3] == ["sweep", str(tmp_path / "my case.yaml")]
    assert " ".join(words[3:11]) == "--grid gap=10:50:10 --rollouts 4 --figure min_gap_m --policy constant-velocity"
    edit(s, seconds=5.0)
    copy = Path(shlex.split(s.studies.command())[2])
    s.studies.write_copy()
    assert (read_scenario(copy).seconds, read_scenario(tmp_path / "my case.yaml").seconds) == (5, 3)


@pytest.mark.parametrize("kind", ["sweep", "search"])
def test_the_command_plays_what_the_window_played(s, cli, kind):
    edit(s, seconds=2.0)
    settle(s)
    s.studies.set_budget(12)
    s.studies.set_seed(7)
    s.studies.set_varied("starts", True)
    start(s, kind)
    s.tables.save_csv(Path("window.csv"))
    words = shlex.split(s.studies.command("min_gap_m"))
    s.studies.write_copy()
    assert cli(*words[1:])[0] == 0
    (written,) = Path("runs").rglob("*.csv")
    assert written.read_text() == Path("window.csv").read_text()
