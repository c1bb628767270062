"""Agents that the policy does not drive. Each is a labelled baseline or an author's choice, never a stand-in."""

from shred_sim.engine.kernels.common import (
    VEHICLE,
    Floats2,
    Floats3,
    Ints2,
    P,
    Static,
    bundle,
    pair,
    set_motion,
    spread,
    vec2,
    vec4,
)
from shred_sim.engine.kernels.contacts import agent_at
from shred_sim.engine.kernels.idm import decide, glide
from shred_sim.engine.layout import STANDING_MPS, Agent, Driver, World
from shred_sim.engine.runtime import ti
from shred_sim.scene.model import DT_S

COMMAND_COLUMNS = 4  # the next x, y, heading and speed


@ti.func
def _jump(s: Static, i: int, pose: vec4) -> None:
    a = ti.static(s.agents)
    a[i, Agent.ACCEL] = (pose[3] - a[i, Agent.SPEED]) / DT_S
    turn = pose[2] - a[i, Agent.HEADING]
    a[i, Agent.LATERAL_ACCEL] = pose[3] * ti.atan2(ti.sin(turn), ti.cos(turn)) / DT_S
    a[i, Agent.X], a[i, Agent.Y] = pose[0], pose[1]
    set_motion(s, i, pose[2], pose[3])


@ti.func
def _await_vehicle(s: Static, w: int, k: int, i: int) -> None:
    a = ti.static(s.agents)
    for n in range(s.worlds[w, World.PRESENT]):
        j = agent_at(s, w, n)
        near = (pair(a, j, Agent.X) - pair(a, i, Agent.X)).norm() < a[i, P.trigger_m]
        if near and n != k and int(a[j, Agent.TYPE]) == VEHICLE and a[j, Agent.SPEED] > STANDING_MPS:
            a[i, P.trigger_m] = 0.0


@ti.kernel
def drive(
    nodes: Floats2,
    targets: Floats2,
    guides: Ints2,
    scripts: Floats3,
    commands: Floats2,
    worlds: Ints2,
    agents: Floats2,
    routes: Floats3,
    sweep: Floats3,
):
    """Everyone decides from the same instant; then all move."""
    s = ti.static(
        bundle(nodes=nodes, targets=targets, guides=guides, worlds=worlds, agents=agents, routes=routes, sweep=sweep)
    )
    spread(128)
    for i in range(agents.shape[0]):
        w, k = i // sweep.shape[1], int(agents[i, Agent.PLACE])
        if agents[i, Agent.ALIVE] > 0:
            if int(agents[i, Agent.DRIVER]) == Driver.IDM:
                commands[i, 0], commands[i, 1] = decide(s, w, k, i)
            elif int(agents[i, Agent.DRIVER]) == Driver.CONSTANT_VELOCITY and agents[i, P.trigger_m] > 0:
                _await_vehicle(s, w, k, i)
    spread(128)
    for i in range(agents.shape[0]):
        driver = int(agents[i, Agent.DRIVER])
        if agents[i, Agent.ALIVE] > 0 and driver > Driver.STILL:
            pose = vec4(0.0)
            if driver == Driver.CONSTANT_VELOCITY:
                speed = ti.select(agents[i, P.trigger_m] > 0, 0.0, agents[i, Agent.START_SPEED])
                p = pair(agents, i, Agent.X) + DT_S * speed * pair(agents, i, Agent.COS)
                pose = vec4(p.x, p.y, agents[i, Agent.HEADING], speed)
            elif driver == Driver.SCRIPT:
                script, step = int(agents[i, Agent.SCRIPT]), ti.min(int(agents[i, Agent.AGE]) + 1, scripts.shape[1] - 1)
                pose = vec4([scripts[script, step, column] for column in ti.static((0, 1, 3, 4))])
                agents[i, Agent.Z] = scripts[script, step, 2]
            elif driver == Driver.IDM:
                pose = glide(s, i, vec2(commands[i, 0], commands[i, 1]))
            elif driver == Driver.EXTERNAL:
                pose = vec4([commands[i, column] for column in ti.static(range(COMMAND_COLUMNS))])
            _jump(s, i, pose)
