"""Gymnasium and PettingZoo environments: the user's code drives some agents, and learned traffic reacts."""

from shred_studio.environments.driving import DrivingEnv
from shred_studio.environments.traffic import TrafficEnv
from shred_studio.environments.vector import DrivingVectorEnv

__all__ = ["DrivingEnv", "DrivingVectorEnv", "TrafficEnv"]
