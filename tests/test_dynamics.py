"""The kernels' motion against a float64 NumPy reference written from the equations."""

import numpy as np
import pytest

from builders import Bench, agent, straight_road
from shred_sim.engine.settings import SimSettings
from shred_sim.scene.model import AgentType

DT = 0.1
GAINS = {"throttle": 1.3, "steering": 0.7, "acceleration": 0.6, "top_speed": 0.5}


def held(old, new):
    return 0.0 if old * new < 0 and abs(old) > 0.005 else new


def vehicle(s, action, wheelbase):
    inputs = [(jerk, lateral) for jerk in (-15, -4, -1, 0, 1, 4) for lateral in (-4, -1, 0, 1, 4)]
    jerk, lateral_jerk = [*inputs, (0, 0), (0, 0)][action]  # the last two are its signals
    a = np.clip(held(s["a"], s["a"] + 1.3 * jerk * DT), -8, 2.5 * 0.6)
    b = np.clip(held(s["b"], s["b"] + 0.7 * lateral_jerk * DT), -4, 4)
    v = np.clip(held(s["v"], s["v"] + (s["a"] + a) * DT / 2), -2, 10)
    wanted = np.arctan(wheelbase * b / max(v * v, 1e-5))
    steer = np.clip(s["steer"] + np.clip(wanted - s["steer"], -0.06, 0.06), -0.55, 0.55)
    k, d = np.tan(steer) / wheelbase, (s["v"] + v) * DT / 2
    shift = complex(np.sin(d * k), 1 - np.cos(d * k)) / k if abs(k) > 1e-7 else d
    return {
        "p": s["p"] + shift * np.exp(1j * s["h"]),
        "h": s["h"] + d * k,
        "v": v,
        "a": a,
        "b": v * v * k,
        "steer": steer,
    }


def pedestrian(s, action, _):
    if action == 35:
        return s | {"v": 0.0}
    push = min(1.3 * (-1.5, -0.5, 0, 0.5, 1.5)[action // 7], 0.9)
    turn = 0.7 * (-2, -0.6, -0.15, 0, 0.15, 0.6, 2)[action % 7]
    h, v = s["h"] + turn * DT, np.clip(s["v"] + push * DT, 0, 1.5)
    return s | {"p": s["p"] + v * DT * np.exp(1j * h), "h": h, "v": v}


def cyclist(s, action, wheelbase):
    push, steer = 1.3 * (-3, -0.5, 0, 0.5, 2)[action // 7], 0.7 * (-0.5, -0.1, -0.02, 0, 0.02, 0.1, 0.5)[action % 7]
    v = np.clip(s["v"] + min(push, 1.2) * DT, 0, 5)
    most = np.arctan(4 * wheelbase / max(v * v, 1e-5))
    steer = np.clip(steer, -most, most)
    slip = np.arctan(np.tan(steer) / 2)
    return s | {
        "p": s["p"] + v * DT * np.exp(1j * (s["h"] + slip)),
        "h": s["h"] + v * np.cos(slip) * np.tan(steer) / wheelbase * DT,
        "v": v,
    }


@pytest.mark.parametrize(
    ("kind", "reference", "actions", "speed"),
    [
        (AgentType.VEHICLE, vehicle, 32, 8.0),
        (AgentType.PEDESTRIAN, pedestrian, 36, 1.0),
        (AgentType.CYCLIST, cyclist, 35, 4.5),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_each_step_matches_the_equations(kind, reference, actions, speed, seed):
    bench = Bench(
        straight_road(), agent(-100, -1.75, 20, speed, kind, ranges=GAINS), settings=SimSettings(manoeuvres=False)
    )
    rng = np.random.default_rng(seed)
    assert bench.settings.action_grid(kind).size == actions

    def state():
        names = {"h": "heading", "v": "speed", "a": "accel", "b": "lateral_accel", "steer": "steer"}
        return {"p": complex(*bench.state()["kinematics"]["xy"])} | {k: bench.value(name) for k, name in names.items()}

    for action in np.repeat(rng.integers(actions, size=40), 3).tolist():
        expected = reference(state(), action, 0.6 * float(bench.state()["body"]["size"][0]))
        bench.step(action)
        for name in ("p", "h", "v"):
            assert state()[name] == pytest.approx(expected[name], abs=1e-4), (name, action)


def test_a_car_at_full_lock_drives_a_circle_of_the_ackermann_radius():
    bench = Bench(straight_road(), agent(0, 0, 0, 2.0))
    bench.step((0, 4), times=170)
    xy = bench.rollouts.position[0, 0, 20:, :2]
    assert np.ptp(xy, axis=0) == pytest.approx([2 * 2.4 / np.tan(0.55)] * 2, abs=0.02)


def test_a_braking_car_stops_and_does_not_reverse_by_default():
    bench = Bench(straight_road(), agent(-100, -1.75, 0, 5.0))
    bench.step((-15, 0), times=40)
    assert bench.rollouts.speed.min() == 0.0 == bench.value("speed")


def test_homogeneous_dynamics_give_a_pedestrian_the_vehicles_jerk_input():
    bench = Bench(
        straight_road(), agent(0, 5, 0, 1.0, AgentType.PEDESTRIAN), settings=SimSettings(homogeneous_dynamics=True)
    )
    bench.step((4, 0), times=2)
    assert bench.value("speed") == pytest.approx(1.0 + 0.5 * 4 * 0.2**2, abs=1e-5)


@pytest.mark.parametrize(("own_pace", "cap_mps"), [(False, 20), (True, 3)])
def test_homogeneous_dynamics_give_a_pedestrian_the_vehicles_cap_and_coefficients(own_pace, cap_mps):
    settings = SimSettings(homogeneous_dynamics=True, own_pace=own_pace)
    bench = Bench(straight_road(), agent(-150, 5, 0, 1.0, AgentType.PEDESTRIAN), settings=settings)
    bench.step((4, 0), times=100)
    assert bench.value("speed") == cap_mps
    walker, car = (settings.trained(kind) for kind in (AgentType.PEDESTRIAN, AgentType.VEHICLE))
    assert (walker["throttle"] == car["throttle"]) != own_pace
