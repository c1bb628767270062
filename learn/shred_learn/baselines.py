"""The scripted baselines that can stand wherever a policy can."""

from shred_sim.scenario.model import Controller

BASELINES = {
    "stationary": Controller.STILL,
    "constant-velocity": Controller.CONSTANT_VELOCITY,
    "log": Controller.LOG,
    "idm": Controller.IDM,
}
