# After Euro NCAP's CBLA of 2023. The ego starts 6 s from running into a cyclist who rides ahead in its lane.
version: 2
name: NCAP-style cyclist, ahead
map: builtin:test-track/road
ego: ego
seconds: 12
parameters:
  ego_kph: [25, 60]
  cyclist_kph: 15
  impact_percent: 50            # across the ego's front, from the right
  background: 0                 # 1 adds learned traffic, clear of the case
regions:
  - name: following
    type: vehicle
    count: 2 * $background
    polygon: [[-110 - 1.3 * $ego_kph, -1], [-15 - 1.3 * $ego_kph, -1], [-15 - 1.3 * $ego_kph, 1], [-110 - 1.3 * $ego_kph, 1]]
  - name: oncoming
    type: vehicle
    count: 3 * $background
    polygon: [[0, 2.5], [200, 2.5], [200, 4.5], [0, 4.5]]
agents:
  - name: ego
    type: vehicle
    position: [-2.18 - 6 * ($ego_kph - $cyclist_kph) / 3.6, 0]
    speed_mps: $ego_kph / 3.6
    ranges: {length_m: 4.36, width_m: 1.82, centre_bias_m: 0, speed_factor: "max(1, $ego_kph / 50)"}
  - name: cyclist
    type: cyclist
    position: [0.945, 1.82 * ($impact_percent - 50) / 100]
    speed_mps: $cyclist_kph / 3.6
    controller: script
    ranges: {length_m: 1.89, width_m: 0.5}
ranges:
  vehicle: {speed_limit_mps: $ego_kph / 3.6}
# Progress: 90% of what the cyclist covers.
checks: {collisions: 0, min_gap_m: 0.5, offroad: false, min_progress_m: 45}
