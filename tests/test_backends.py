"""The same kernels on other thread counts, with bounds checks, and on a second back end. Each needs its own process."""

import ctypes.util
import glob

import numpy as np
import pytest

from conftest import python

TRACE = """
import numpy as np
from shred_sim.engine import runtime
from shred_sim.engine.selfcheck import trace
runtime.start({device!r}, {threads}, debug={debug})
np.savez({path!r}, **trace())
"""
FAN_OUT = """
import hashlib
from shred_sim.engine import runtime
runtime.start("cpu", {threads})
from shred_learn.rollout.fanout import fan_out
from shred_sim.scenario.sources import open_scenario
print(hashlib.sha256(fan_out(open_scenario("builtin:crossroads")).position.tobytes()).hexdigest())
"""


def traced(tmp_path, device="cpu", threads=1, debug=False):
    path = str(tmp_path / f"{device}-{threads}-{debug}.npz")
    python(TRACE.format(**locals()))
    return dict(np.load(path))


def test_the_same_seed_gives_the_same_rollouts_at_any_thread_count():
    assert python(FAN_OUT.format(threads=1)) == python(FAN_OUT.format(threads=3))


def test_no_kernel_reads_or_writes_out_of_bounds(tmp_path):
    assert all(np.isfinite(values).all() for values in traced(tmp_path, debug=True).values())


@pytest.mark.skipif(
    not (ctypes.util.find_library("vulkan") and glob.glob("/usr/share/vulkan/icd.d/lvp*")), reason="needs lavapipe"
)
def test_vulkan_agrees_with_the_cpu(tmp_path):
    from shred_sim.engine.selfcheck import disagreement, trace

    assert disagreement(trace(), traced(tmp_path, "vulkan")) == ""


def test_the_self_check_notices_a_wrong_result():
    from shred_sim.engine.selfcheck import disagreement, trace

    right = trace()
    assert "laptop rewards" in disagreement(right, right | {"laptop rewards": right["laptop rewards"] * 1.5})
