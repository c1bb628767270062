# The paper's method for two CPU cores: `paper`, with these changes. docs/method.md gives the reason for each.
preset: paper-small
extends: paper
steps: 2000000000
sim:
  observation: paper-small
practice:
  crash_ends_episode: true
  pedestrians_go_on: true
  masked_share: 0.1
  parked: 4
  blockers: 1
  cones: 1
worlds:
  traffic: [18, 7, 7]
  pool: 96
network: {ego: [64], items: [32, 32], shared: [128], trunk: [128], memory: 32, skip: true}
ppo:
  minibatches: 8
  replay_share: 0.5
  learning_rate: 0.002
  warm_up: 0.0002
  gamma: 0.995
  final_entropy: 0.002
