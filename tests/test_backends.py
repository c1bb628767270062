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
runtime.start({device!r})
np.savez({path!r}, **trace())
"""
# Taichi's debug mode also checks each sum for overflow, which doubles the time taken. So kernels get the bounds
# checks alone, and debug mode is switched on afterwards, since only then does a launch raise what they have recorded.
BOUNDS = """
import numpy as np
from shred_sim.engine import runtime
from shred_sim.engine.runtime import ti
from shred_sim.engine.selfcheck import trace

@ti.kernel
def read(values: ti.types.ndarray(), k: int) -> int:
    return values[k]

def recorded_fault():
    ti.lang.impl.current_cfg().debug = True
    try:
        read(np.zeros(4, np.int32), 0)
    except AssertionError as error:
        return str(error)
    finally:
        ti.lang.impl.current_cfg().debug = False

runtime.start("cpu")
assert all(np.isfinite(values).all() for values in trace().values())
assert (fault := recorded_fault()) is None, fault
read(np.zeros(8, np.int32)[:4], 5)
print(recorded_fault())
"""
FAN_OUT = """
import hashlib
from shred_sim.engine import runtime
runtime.start("cpu", {threads})
from shred_learn.rollout.fanout import fan_out
from shred_sim.scenario.sources import open_scenario
print(hashlib.sha256(fan_out(open_scenario("builtin:crossroads")).position.tobytes()).hexdigest())
"""


def test_the_same_seed_gives_the_same_rollouts_at_any_thread_count():
    assert python(FAN_OUT.format(threads=1)) == python(FAN_OUT.format(threads=3))


def test_no_kernel_reads_or_writes_out_of_bounds(tmp_path):
    (tmp_path / "bounds.py").write_text(BOUNDS)  # Taichi reads a kernel's source from its file
    assert "Out of bound" in python(f"import runpy; runpy.run_path(r'{tmp_path}/bounds.py')", TI_CHECK_OUT_OF_BOUND="1")


@pytest.mark.skipif(
    not (ctypes.util.find_library("vulkan") and glob.glob("/usr/share/vulkan/icd.d/lvp*")), reason="needs lavapipe"
)
def test_vulkan_agrees_with_the_cpu(tmp_path):
    from shred_sim.engine.selfcheck import disagreement, trace

    python(TRACE.format(device="vulkan", path=str(tmp_path / "vulkan.npz")))
    assert disagreement(trace(), dict(np.load(tmp_path / "vulkan.npz"))) == ""


def test_the_self_check_notices_a_wrong_result():
    from shred_sim.engine.selfcheck import disagreement, trace

    right = trace()
    assert "laptop rewards" in disagreement(right, right | {"laptop rewards": right["laptop rewards"] * 1.5})
