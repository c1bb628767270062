"""How the scenario is to be played: by which policy, how often and for how long."""

from shred_learn.baselines import BASELINES, names_planner
from shred_learn.policy.card import policy_path, read_card
from shred_sim.engine.settings import SimSettings


class PlayOptions:
    def __init__(self, policy: str | None) -> None:
        self.count = 32  # of rollouts
        self.seconds = 8.0
        self.vary_start = False
        self.automatic = True  # fan out after each edit
        self.use_policy(policy)

    def use_policy(self, name: str | None, stamp: int = 0) -> None:
        """`stamp` tells one checkpoint of a file from the next."""
        self.settings = SimSettings() if name in BASELINES or names_planner(name) else read_card(policy_path(name)).sim
        self.policy, self.policy_stamp = name, stamp
