# Somebody runs across the road at some time. Only a narrow band of times, well inside the range, is dangerous.
version: 2
name: Runner
map: builtin:test-track/road
ego: ego
seconds: 16
parameters: {ego_kph: [25, 50], set_off_s: [0, 15], runner_mps: [1, 3], aside_m: [4, 7]}
agents:
  - {name: ego, position: [-80, 0], speed_mps: $ego_kph / 3.6, preset: car}
  - name: runner
    type: pedestrian
    position: [0, -$aside_m]
    heading_deg: 90
    controller: script
    actions: [{when: {time_s: $set_off_s}, speed: {to_mps: $runner_mps, rate_mps2: 3}}]
ranges:
  vehicle: {speed_limit_mps: $ego_kph / 3.6}
checks: {max_impact_speed_mps: 12.5}
