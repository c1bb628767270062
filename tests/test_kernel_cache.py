"""A cached kernel is found without tracing it. Each start needs its own process, and its own cache."""

import pkgutil
import shutil
from importlib import import_module

import pytest

from conftest import ROOT, python
from shred_sim.engine import kernels
from shred_sim.engine.loaded_code import described

START = """
import os
import numpy as np
from shred_sim.engine import runtime
from shred_sim.engine.kernel_cache import is_cached
from shred_sim.engine.kernels import idm, observe
from shred_sim.engine.observations.laptop import EGO
from shred_sim.engine.runtime import ti

exec(os.environ.get("FIRST", ""))

def add(amount):
    def needs_tracing():
        traced.append(not is_cached(f"add {amount}", idm.__name__, observe.__name__))
        return traced[-1]

    @ti.kernel
    def run(total: ti.types.ndarray()):
        if ti.static(needs_tracing()):
            total[0] += amount

    run(total)

runtime.start("cpu")
total, traced = np.zeros(1, np.int32), []
add(1)
add(10)
print(total[0], *traced)
"""
TRACED, FOUND = ["11", "True", "True"], ["11", "False", "False"]


@pytest.fixture
def start(tmp_path):
    (tmp_path / "start.py").write_text(START)  # Taichi reads a kernel's source from its file
    code, cache = f"import runpy; runpy.run_path(r'{tmp_path}/start.py')", str(tmp_path / "cache")
    return lambda **environment: python(code, TI_OFFLINE_CACHE_FILE_PATH=cache, **environment).split()


def test_a_kernel_is_traced_only_if_the_cache_lacks_it_or_the_source_has_changed(start, tmp_path):
    assert [start(), start()] == [TRACED, FOUND]
    shutil.copytree(ROOT / "sim/shred_sim", tmp_path / "changed/shred_sim", ignore=shutil.ignore_patterns("*.pyc"))
    with (tmp_path / "changed/shred_sim/rewards.py").open("a") as file:
        file.write("COST_PER_MPS = 0.2\n")
    assert start(PYTHONPATH=str(tmp_path / "changed")) == TRACED
    for file in (tmp_path / "cache").glob("*.tic"):
        file.unlink()
    assert start() == TRACED


def test_kernels_stay_apart_with_the_cache_turned_off(start):
    assert start(TI_OFFLINE_CACHE="0") == TRACED


def test_what_is_changed_at_run_time_neither_finds_nor_replaces_the_usual_kernel(start):
    assert start(FIRST="idm.ACCEL_MPS2 += 1") == TRACED
    assert start() == TRACED
    assert start(FIRST="import shred_sim.engine.environment, shred_sim.checks") == FOUND
    assert [start(FIRST="EGO['mine'] = lambda o: 0.25") for _ in range(2)] == [TRACED, TRACED]


def test_a_kernel_of_source_that_is_edited_while_it_runs_is_not_found_later(start, tmp_path):
    shutil.copytree(ROOT / "sim/shred_sim", tmp_path / "copy/shred_sim", ignore=shutil.ignore_patterns("*.pyc"))
    edited = tmp_path / "copy/shred_sim/engine/kernels/idm.py"
    text, copy = edited.read_text(), str(tmp_path / "copy")
    assert start(PYTHONPATH=copy, FIRST="print('# edited', file=open(idm.__file__, 'a'))") == TRACED
    assert start(PYTHONPATH=copy) == TRACED
    edited.write_text(text)
    assert start(PYTHONPATH=copy) == TRACED


def test_none_of_our_own_kernels_draws_on_foreign_code():
    modules = [found.name for found in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}.")]
    assert "ACCEL_MPS2" in described(*(import_module(name).__name__ for name in modules))
