"""Small worlds whose right answers can be worked out by hand."""

from dataclasses import replace

import numpy as np
import torch

from shred_learn.rollout.fanout import episode
from shred_learn.rollout.policy_handle import PolicyHandle
from shred_learn.rollout.runner import RolloutRunner
from shred_sim.engine.settings import SimSettings
from shred_sim.scenario import model
from shred_sim.scenario.parameters import Range
from shred_sim.scene.formats import SceneRef, tfrecord
from shred_sim.scene.formats.waymo_messages import message
from shred_sim.scene.model import ROAD_USERS, AgentType, Lane, LaneKind, Log, RoadMap, Scene

NOWHERE = SceneRef("builtin:crossroads")
# Two cars on the crossroads, for three seconds.
NOW = 10  # the current step of a `logged` scene
TRACKS = "track_id,timestamp_ms,agent_type,x,y,vx,vy,psi_rad,length,width\n" + "".join(
    f"{track},{100 * k},car,{x + speed * k / 10},{y},{speed},0,{heading},4.5,1.9\n"
    for track, x, y, speed, heading in ((1, -80, -1.65, 6, 0), (2, 80, 1.65, -5, 3.1416))
    for k in range(31)
)


def action(longitudinal=0.0, lateral=0.0, kind=AgentType.VEHICLE, settings=None):
    """The number of the action with these inputs. With none, it changes nothing."""
    grid = (settings or SimSettings()).action_grid(kind)
    return grid.longitudinal.index(longitudinal) * len(grid.lateral) + grid.lateral.index(lateral)


def line(start, end, z=0.0):
    return np.column_stack([np.linspace(start, end, 41), np.full(41, z)])


def straight_road(**extras):
    """Two eastbound lanes, at y = -1.75 and -5.25, cut at x = 0; one westbound at 1.75. Kerbs at y = -7 and 3.5."""
    lanes = (
        Lane("inner a", LaneKind.STREET, line((-200, -1.75), (0, -1.75)), 10.0, (1,), (), (2,)),
        Lane("inner b", LaneKind.STREET, line((0, -1.75), (200, -1.75)), 10.0, (), (), (3,)),
        Lane("outer a", LaneKind.STREET, line((-200, -5.25), (0, -5.25)), 10.0, (3,), (0,)),
        Lane("outer b", LaneKind.STREET, line((0, -5.25), (200, -5.25)), 10.0, (), (1,)),
        Lane("west", LaneKind.STREET, line((200, 1.75), (-200, 1.75)), 10.0),
    )
    edges = line((-200, -7), (200, -7)), line((200, 3.5), (-200, 3.5))
    return Scene("straight", RoadMap(lanes, edges, **extras))


def overpass():
    """The straight road, and a northbound bridge 7 m above it at x = 0."""
    ground = straight_road().map
    bridge = Lane("bridge", LaneKind.STREET, line((0, -100), (0, 100), 7.0), 10.0)
    rails = line((2, -100), (2, 100), 7.0), line((-2, 100), (-2, -100), 7.0)
    return Scene("overpass", replace(ground, lanes=(*ground.lanes, bridge), road_edges=ground.road_edges + rails))


def mirrored(scene):
    """The same roads with left-hand traffic."""
    flip, road = np.array([1, -1, 1]), scene.map
    lanes = tuple(replace(a, points=a.points * flip, left=a.right, right=a.left) for a in road.lanes)
    return Scene("mirrored", RoadMap(lanes, tuple(edge[::-1] * flip for edge in road.road_edges), priority_from=-1))


def logged(*tracks, road=None, heading_deg=0.0, turn_radps=0.0):
    """Each is (x, y, speed, acceleration, type) at the current step. By default they go east on `straight_road`."""
    x, y, speed, accel, kind = np.array(tracks, float).T[..., None]
    t = (np.arange(31) - NOW) / 10
    along, zero = speed * t + accel * t**2 / 2, 0 * x * t
    heading = np.radians(heading_deg) + turn_radps * t + zero
    chord = heading - turn_radps * t / 2
    position = np.stack([x + along * np.cos(chord), y + along * np.sin(chord), zero + 0.8], -1)
    velocity = (speed + accel * t)[..., None] * np.stack([np.cos(heading), np.sin(heading)], -1)
    sizes = {AgentType.VEHICLE: (4, 2, 1.6), AgentType.CYCLIST: (1.8, 0.7, 1.6)}
    size = np.array([sizes.get(track[4], (0.8, 0.8, 1.6)) for track in tracks])[:, None] + zero[..., None]
    names, lights = tuple(map(str, range(len(tracks)))), (np.zeros((0, 31), int), np.zeros((0, 31, 2)))
    log = Log(names, kind[:, 0].astype(int), position, heading, velocity, size, zero == 0, NOW, *lights)
    return replace(road or straight_road(), log=log)


def agent(x, y, heading_deg=0.0, speed=0.0, kind=AgentType.VEHICLE, name=None, ranges=None, **fields):
    """With fixed ranges, so that nothing is left to chance."""
    size = {AgentType.VEHICLE: (4.0, 2.0), AgentType.CYCLIST: (1.8, 0.7)}.get(kind, (0.8, 0.8))
    fixed = dict.fromkeys(("throttle", "steering", "acceleration", "top_speed", "speed_factor"), 1.0)
    fixed |= {"length_m": size[0], "width_m": size[1], "centre_bias_m": 0.0} | (ranges or {})
    return model.Agent(
        name=name or f"{kind.label} at {x}, {y}", type=kind, position=(x, y), heading_deg=heading_deg, speed_mps=speed,
        ranges={key: Range(value, value) for key, value in fixed.items()}, **fields,
    )  # fmt: skip


class Bench:
    """A world whose agents take given actions. It has no network."""

    def __init__(self, scene, *agents, settings=None, worlds=1, **fields):
        scenario = model.Scenario(map=NOWHERE, agents=agents, **fields)
        self.settings = settings or SimSettings()
        handle, episodes = PolicyHandle("test", self.settings), [episode(0, k, True) for k in range(worlds)]
        self.runner = RolloutRunner([scenario], handle, episodes, 1000, [scene])
        self.env = self.runner.env

    def step(self, *actions, times=1):
        """An action or a pair of inputs for each agent of the first world, in order; by default they cruise."""
        state, chosen = self.env.agents.read(0), torch.zeros(self.env.policy_rows, dtype=torch.int32)
        for k, (row, kind) in enumerate(zip(state["life"]["row"], state["body"]["type"], strict=True)):
            if 0 <= row < len(chosen):
                given = actions[k] if k < len(actions) else (0, 0)
                chosen[row] = action(*given, AgentType(kind), self.settings) if isinstance(given, tuple) else given
        for _ in range(times):
            self.env.step(chosen)
            self.runner.recorder.record()

    def random_steps(self, count):
        generator = torch.Generator().manual_seed(0)
        fewest = min(self.settings.action_grid(kind).size for kind in ROAD_USERS)
        for _ in range(count):
            self.env.step(torch.randint(fewest, (self.env.policy_rows,), generator=generator))
            self.runner.recorder.record()
        return self.rollouts

    @property
    def rollouts(self):
        return self.runner.rollouts()

    def state(self, k=0):
        return self.env.agents.read((0, k))

    def value(self, name, k=0):
        return float(self.state(k)["kinematics"][name])

    def earned(self, term, k=0):
        return float(self.state(k)["reward_sums"][term])

    def per_weight(self, term, k=0):
        """What it would have earned with a weight of 1."""
        return self.earned(term, k) / float(self.state(k)["parameters"][f"{term}_weight"])

    def reward(self, k=0):
        return float(self.env.output.reward[int(self.state(k)["life"]["row"])])


def waymo_record(name="made up", cars=((-60, -1.75, 8.0), (-30, -1.75, 6.0)), types=()):
    """A Scenario of cars going east on `straight_road`, framed as a TFRecord."""
    record = message("Scenario")
    record.scenario_id, record.current_time_index, record.sdc_track_index = name, 10, 0
    record.timestamps_seconds.extend(np.arange(91) / 10)
    road = straight_road().map
    for k, lane in enumerate(road.lanes):
        feature = record.map_features.add(id=100 + k).lane
        feature.type, feature.speed_limit_mph = 2, 25
        feature.exit_lanes.extend(100 + j for j in lane.successors)
        for x, y, z in lane.points:
            feature.polyline.add(x=x, y=y, z=z)
    for k, edge in enumerate(road.road_edges):
        feature = record.map_features.add(id=200 + k).road_edge
        for x, y, z in edge:
            feature.polyline.add(x=x, y=y, z=z)
    for k, (x, y, speed) in enumerate(cars):
        track = record.tracks.add(id=7 + k, object_type=types[k] if types else 1)
        for t in range(91):
            track.states.add(
                center_x=x + speed * t / 10,
                center_y=y,
                center_z=0.8,
                length=4.5,
                width=2,
                height=1.6,
                velocity_x=speed,
                valid=True,
            )
    return tfrecord.frame(record.SerializeToString())


# At a constant velocity, the ego ends short of the other car by gap - 4.5 - 3 * speed metres.
TOWARDS_A_STANDING_CAR = """map: builtin:test-track/motorway
traffic: {vehicle: 0}
ego: ego
seconds: 3
parameters: {gap: [10, 50], speed: 10}
agents:
  - {name: ego, type: vehicle, preset: car, position: [-80, 0], speed_mps: $speed}
  - {name: standing, type: vehicle, preset: car, position: [$gap - 80, 0], speed_mps: 0}
"""
