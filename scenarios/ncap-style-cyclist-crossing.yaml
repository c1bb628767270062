# After Euro NCAP's CBNA of 2023. A cyclist comes out of the side road on the right, timed to meet the ego 6 s from the start.
version: 2
name: NCAP-style cyclist, crossing
map: builtin:test-track/junction
ego: ego
seconds: 10
parameters:
  ego_kph: [10, 60]
  cyclist_kph: 15
  impact_percent: 50            # across the ego's front
  background: 0                 # 1 adds learned traffic, clear of the case
regions:
  - name: following
    type: vehicle
    count: 2 * $background
    polygon: [[-110 - 1.7 * $ego_kph, -1], [-15 - 1.7 * $ego_kph, -1], [-15 - 1.7 * $ego_kph, 1], [-110 - 1.7 * $ego_kph, 1]]
  - name: oncoming
    type: vehicle
    count: 3 * $background
    polygon: [[-100 - 1.7 * $ego_kph, 2.5], [-15, 2.5], [-15, 4.5], [-100 - 1.7 * $ego_kph, 4.5]]
agents:
  - name: ego
    type: vehicle
    position: [-2.43 - 6 * $ego_kph / 3.6, 0]
    speed_mps: $ego_kph / 3.6
    goal: {point: [60, 0]}
    ranges: {length_m: 4.36, width_m: 1.82, centre_bias_m: 0, speed_factor: "max(1, $ego_kph / 50)"}
  - name: cyclist
    type: cyclist
    position: [0, -6 * $cyclist_kph / 3.6]
    heading_deg: 90
    speed_mps: $cyclist_kph / 3.6
    controller: script
    ranges: {length_m: 1.89, width_m: 0.5}
    actions:
      - meet:
          point: [0, 0]
          with: ego
          impact_percent: $impact_percent
          speed_mps: $cyclist_kph / 3.6
          steady_m: 4 * $cyclist_kph / 3.6
ranges:
  vehicle: {speed_limit_mps: $ego_kph / 3.6}
# Progress: past the meeting point at 10 km/h.
checks: {collisions: 0, min_gap_m: 0.5, offroad: false, min_progress_m: 20}
