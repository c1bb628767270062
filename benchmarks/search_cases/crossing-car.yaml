# A car crosses the ego's way and stops for nothing. It matters only if the two arrive together.
version: 2
name: Crossing car
map: builtin:test-track/junction
ego: ego
seconds: 14
parameters: {ego_kph: [25, 50], ego_m: [40, 100], other_kph: [20, 60], other_m: [20, 140]}
agents:
  - {name: ego, position: [-$ego_m, 0], speed_mps: $ego_kph / 3.6, preset: car, goal: [80, 0]}
  - {name: other, position: [3.5, -$other_m], heading_deg: 90, speed_mps: $other_kph / 3.6, controller: constant-velocity, preset: car}
ranges:
  vehicle: {speed_limit_mps: $ego_kph / 3.6}
checks: {max_impact_speed_mps: 16}
