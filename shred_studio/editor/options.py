"""How the scenario is to be played: by which policy, how often and for how long."""

from shred_learn.baselines import BASELINES, names_planner
from shred_learn.policy.card import policy_path, read_card
from shred_sim.engine.settings import SimSettings
from shred_sim.scenario.model import DEFAULT_ROLLOUTS, DEFAULT_SECONDS, Scenario

MOST_ROLLOUTS = 256


class PlayOptions:
    def __init__(self, policy: str | None) -> None:
        self.count, self.seconds = DEFAULT_ROLLOUTS, DEFAULT_SECONDS
        self.vary_start = False
        self.automatic = True  # fan out after each edit
        self.use_policy(policy)

    def follow(self, scenario: Scenario) -> None:
        self.count, self.seconds = min(scenario.rollouts_or_default, MOST_ROLLOUTS), scenario.seconds_or_default

    def use_policy(self, name: str | None, stamp: int = 0) -> None:
        """`stamp` tells one checkpoint of a file from the next."""
        self.settings = SimSettings() if name in BASELINES or names_planner(name) else read_card(policy_path(name)).sim
        self.policy, self.policy_stamp = name, stamp
