"""Train an ego among learned traffic with Stable-Baselines3's PPO, and test it against its untrained self.

pip install stable-baselines3
python examples/train_ego.py [STEPS] [TEST_EPISODES] [OUTPUT.zip]
"""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy.stats import binomtest, ttest_1samp
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

import shred_studio as shred

MAPS, TRAFFIC, SECONDS = ("crossroads", "roundabout", "t-junction", "residential"), (6, 2, 1), 15
FULL_ACTION = np.array([4.0, 0.3])  # what the learner's 1 stands for, in m/s² and rad
FIRST_TEST_SEED = 1_000_000  # training starts from the seeds 0 to 63, and draws the next ones among 10¹⁵


def make_envs(count: int) -> shred.DrivingVectorEnv:
    scenarios = [replace(shred.load(f"builtin:{name}"), traffic=TRAFFIC) for name in MAPS]
    return shred.DrivingVectorEnv(scenarios, count, seconds=SECONDS, observation="policy", autoreset_mode="SameStep")


class AsVecEnv(VecEnv):
    """A `DrivingVectorEnv` with same-step autoreset, behind Stable-Baselines3's own interface."""

    def __init__(self, envs: shred.DrivingVectorEnv) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, spaces.Box(-1.0, 1.0, (2,)))

    def reset(self) -> Any:
        seen, _ = self.envs.reset(seed=self._seeds)
        self._reset_seeds()
        return seen

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions * FULL_ACTION

    def step_wait(self) -> Any:
        seen, rewards, terminated, truncated, info = self.envs.step(self.actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for k in np.flatnonzero(terminated | truncated):
            infos[k] = {"terminal_observation": info["final_obs"][k], "TimeLimit.truncated": not terminated[k]}
        return seen, rewards, terminated | truncated, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, *_: Any, **__: Any) -> None:
        raise NotImplementedError("the worlds are not separate objects")

    def env_method(self, *_: Any, **__: Any) -> list[Any]:
        raise NotImplementedError("the worlds are not separate objects")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self.envs.close()


def test(model: PPO, envs: shred.DrivingVectorEnv) -> tuple[np.ndarray, np.ndarray]:
    """One episode for each test seed: its return, and whether it ended in a collision or off the road."""
    seen, _ = envs.reset(seed=FIRST_TEST_SEED)
    returns, crashed, running = np.zeros(envs.num_envs), np.zeros(envs.num_envs, bool), np.ones(envs.num_envs, bool)
    while running.any():
        seen, rewards, terminated, truncated, _ = envs.step(model.predict(seen, deterministic=True)[0] * FULL_ACTION)
        returns += rewards * running
        crashed |= terminated & running  # these scenarios have no authored goal, which would also terminate
        running &= ~(terminated | truncated)
    return returns, crashed


def mean(values: np.ndarray) -> str:
    low, high = ttest_1samp(values, 0).confidence_interval()
    return f"{values.mean():.2f} ({low:.2f} to {high:.2f})"


def rate(happened: np.ndarray) -> str:
    low, high = binomtest(int(happened.sum()), len(happened)).proportion_ci(method="wilson")
    return f"{happened.mean():.1%} ({low:.1%} to {high:.1%})"


def main(steps: str = "4e5", test_episodes: str = "256", output: str = "ego.zip") -> None:
    test_envs = make_envs(int(test_episodes))
    model = PPO(
        "MlpPolicy",
        AsVecEnv(make_envs(64)),
        n_steps=64,
        batch_size=512,
        n_epochs=5,
        learning_rate=lambda left: 1e-3 * max(left, 0.0),
        policy_kwargs={"log_std_init": -1.0},
        seed=0,
        device="cpu",
    )
    before = test(model, test_envs)
    model.learn(round(float(steps))).save(output)
    after = test(model, test_envs)
    print(f"{test_episodes} held-out seeds, with 95% intervals; {model.num_timesteps:,} steps; saved as {output}")
    for name, (returns, crashed) in (("untrained", before), ("trained", after)):
        print(f"{name:>9}: return {mean(returns)}, crashed {rate(crashed)}")
    print(f"gain in return, paired by seed: {mean(after[0] - before[0])}")


if __name__ == "__main__":
    main(*sys.argv[1:])
