# After UN R157's cut-in. A slower car pulls in from the right, once the gap has fallen to gap_m 2 s from the start.
# The ranges are the published grid, part of which no driver survives. The other car keeps between 10 and 60 km/h.
version: 2
name: R157-style cut-in
map: builtin:test-track/motorway
ego: ego
seconds: 16
parameters:
  ego_kph: [20, 60]             # by default 60
  slower_kph: [10, 50]          # 20
  gap_m: [0, 60]                # 30; 10 cannot be avoided at 3 m/s sideways
  sideways_mps: [0.5, 3]        # 2, at the peak
  accel_mps2: [-3, 3]           # 0, for as long as the lane change takes
  background: 0                 # 1 adds learned traffic, clear of the case
regions:
  - name: following
    type: vehicle
    count: 4 * $background
    polygon: [[-130, -1], [-15, -1], [-15, 4.5], [-130, 4.5]]
agents:
  - name: ego
    type: vehicle
    position: [0, 0]
    speed_mps: $ego_kph / 3.6
    preset: car
    ranges: {centre_bias_m: 0, speed_factor: 1}
  - name: cutter
    type: vehicle
    preset: car
    position: ["4.5 + $gap_m + 2 * ($ego_kph - max($ego_kph - $slower_kph, 10)) / 3.6", -3.5]
    speed_mps: max($ego_kph - $slower_kph, 10) / 3.6
    controller: script
    actions:
      - {when: {gap_m: $gap_m, to: ego}, lane_change: {side: left, sideways_mps: $sideways_mps}}
      - speed:
          to_mps: min(max(max($ego_kph - $slower_kph, 10) + 3.6 * $accel_mps2 * 5.5 / $sideways_mps, 10), 60) / 3.6
          rate_mps2: max(abs($accel_mps2), 0.01)
ranges:
  vehicle: {speed_limit_mps: $ego_kph / 3.6}
# Progress: 90% of what the slowest cutter covers.
checks: {at_fault_collisions: 0, offroad: false, min_progress_m: 40}
