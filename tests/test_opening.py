"""Opening a map: its progress, the window's wait for it, and the short cuts that make it quick."""

import gc
import pickle
import threading
from dataclasses import replace
from multiprocessing import Pipe
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from builders import straight_road
from osm_maps import opened, way
from shred_sim import progress
from shred_sim.engine import runtime
from shred_sim.engine.compile.compiled_map import compile_map
from shred_sim.engine.map_batch import MapBatch
from shred_sim.engine.map_tables import Conflict
from shred_sim.engine.runtime import ti
from shred_sim.engine.tables import joined
from shred_sim.errors import InputError
from shred_sim.scenario.sources import open_scenario
from shred_sim.scene.formats import SceneRef, native
from shred_sim.scene.formats.kept import hand_over, kept_scene, stamped
from shred_studio.editor import dispatcher
from shred_studio.editor.document import Document
from shred_studio.editor.editing import Editing
from shred_studio.editor.messages import Done, Job, Status
from shred_studio.editor.notices import Notices
from shred_studio.editor.options import PlayOptions
from shred_studio.editor.results import Results
from shred_studio.editor.serving import Server
from shred_studio.window.waiting import wait_for


def test_a_large_extract_reports_each_stage_once_and_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "LARGE_MAP_LANES", 1)
    monkeypatch.setattr(progress, "LARGE_EXTRACT_NODES", 1)
    stages = []
    with progress.listening(lambda *stage: stages.append(progress.Stage(stage))):
        MapBatch([compile_map(opened(tmp_path, way((0, 0), (100, 0))))])
    names = "STREETS OUTLINE LANES SIGNALS FOOTWAYS INDEX RIGHT_OF_WAY SURFACE KERNELS"
    assert [stage.name for stage in stages] == names.split()
    assert (np.diff([stage.value[1] for stage in stages]) > 0).all()
    assert gc.isenabled()


def test_the_window_draws_while_it_waits_and_hears_of_a_failure():
    drawn, seen = [], threading.Event()

    def read():
        progress.report(progress.Stage.READING, large=True)
        return seen.wait(30)

    def draw(status):
        drawn.append((status, threading.current_thread()))
        if status.progress is not None:
            seen.set()

    assert wait_for(read, draw)
    assert drawn[-1] == (Status("Reading the map…", 0.0), threading.current_thread())
    with pytest.raises(InputError, match="nowhere"):
        wait_for(lambda: kept_scene(SceneRef("builtin:nowhere")), draw)


def test_opening_is_cancelled_at_once_and_the_reading_ends_at_its_next_stage():
    cancelled, ended, reached = threading.Event(), threading.Event(), []

    def read():
        try:
            for stage in (progress.Stage.READING, progress.Stage.STREETS):
                progress.report(stage, large=True)
                reached.append(stage)
                cancelled.wait(30)
        finally:
            ended.set()

    with pytest.raises(InputError, match="cancelled"):
        wait_for(read, lambda status: status.cancellable and reached, cancellable=True)
    cancelled.set()
    assert ended.wait(30) and reached == [progress.Stage.READING]


def test_the_worker_takes_the_windows_scene_even_from_a_job_that_it_skips(tmp_path):
    native.write(path := tmp_path / "road.map.gz", "road", straight_road().map)
    scenario, (theirs, ours) = open_scenario(path), Pipe(False)
    shown = replace(straight_road(), id="as the window read it")
    ours.send((1, Job("preview", scenario, scene=(stamped(scenario.map), shown))))
    ours.send((2, Job("preview", scenario, "constant-velocity")))
    replies = []
    Server(theirs, SimpleNamespace(send=replies.append)).work_off()
    assert {number for number, _ in replies} == {2} and replies[-1][1] == Done()
    assert kept_scene(scenario.map).id == shown.id


def test_the_window_may_draw_its_map_while_that_is_being_sent(monkeypatch):
    class DrawnMeanwhile:
        def __reduce__(self):
            return len, (document.scene.map.crosswalk_areas,)

    sent, scene = [], straight_road()
    vars(scene.map)["pavements"] = (DrawnMeanwhile(),)
    document = Document(open_scenario("builtin:crossroads"), scene)
    monkeypatch.setattr(dispatcher, "Worker", lambda: SimpleNamespace(submit=sent.append))
    dispatcher.Dispatcher(Editing(document), PlayOptions(None), Results(), Notices(Status(""))).fan_out()
    assert pickle.loads(pickle.dumps(sent[0])).scene[1].id == scene.id


def test_a_scene_that_was_handed_over_gives_way_to_a_changed_file(tmp_path):
    native.write(path := tmp_path / "road.map.gz", "road", straight_road().map)
    hand_over(stamped(ref := SceneRef(str(path))), straight_road())
    native.write(path, "road", straight_road(crosswalks=(np.array([[0, 0, 0], [4, 0, 0], [4, 4, 0.0]]),)).map)
    assert len(kept_scene(ref).map.crosswalks) == 1


def test_a_crosswalks_area_is_the_hull_of_its_corners_however_few():
    crossed = np.array([[0, 0, 0], [4, 3, 0], [4, 0, 0], [0, 3, 0.0]])
    road = straight_road(crosswalks=(crossed[:0], crossed, crossed[:1], crossed[:2])).map
    assert shapely.area(road.crosswalk_areas).tolist() == [0, 12, 0, 0]
    assert straight_road().map.crosswalk_areas.shape == (0,)


def test_rows_are_joined_in_the_first_parts_type():
    rows = Conflict.zeros(4)
    rows["enter_m"], rows["twin"] = [0.5, 1.5, 2.5, 3.5], [3, 2, 1, 0]
    found = joined([np.zeros(0, Conflict.dtype_of(32)), rows[::2], rows[:1]])
    assert found.dtype == Conflict.dtype_of(32)
    assert found["enter_m"].tolist() == [0.5, 2.5, 0.5] and found["twin"].tolist() == [3, 1, 3]


def test_a_users_own_kernels_still_work_in_classes_and_name_their_faults():
    runtime.start()

    @ti.data_oriented
    class Own:
        @ti.kernel
        def twice(self, x: ti.i32) -> ti.i32:
            return 2 * x

        @ti.kernel
        def faulty(self) -> ti.i32:
            return 1 + misspelt  # noqa: F821

    assert Own().twice(4) == 8
    with pytest.raises(ti.TaichiNameError, match=r"test_opening.py\", line \d+, in faulty:\s+return 1 \+ misspelt"):
        Own().faulty()
