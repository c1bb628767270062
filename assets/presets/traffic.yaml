# The bundled policy's: the laptop preset's world, with fuller and longer-lived maps and a wider network. For a GPU.
preset: traffic
steps: 5400000000
sim:
  neighbours: 8
practice:
  episode_spread: 6
  cones: 2
  parking_share: 0.7
worlds:
  traffic: [30, 11, 3]
  lifetime_steps: 1600
  focus_radius_m: [50, 260]
  pool: 96
network: {ego: [256], items: [64, 64], shared: [256], trunk: [256], memory: 64}
ppo:
  minibatches: 12
  learning_rate: 0.0015
  gamma: 0.985
  entropy: 0.004
  final_entropy: 0.0005
  penalty_ramp: 0.07
