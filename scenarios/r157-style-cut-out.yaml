# After UN R157's cut-out. The ego follows a van at 2 s, which after 2 s swerves left round a stopped car that it had hidden.
# Where the van could not clear the car from gap_m, it starts as much earlier as it must.
version: 2
name: R157-style cut-out
map: builtin:test-track/motorway
ego: ego
seconds: 26
occlusion: true
parameters:
  ego_kph: [20, 60]             # by default 60; the published grid starts at 5
  gap_m: [10, 100]              # 50, from the van to the stopped car
  sideways_mps: [0.5, 3]        # 2, at the peak
  background: 0                 # 1 adds learned traffic, clear of the case
regions:
  - name: following
    type: vehicle
    count: 4 * $background
    polygon: [[-130, -4.5], [-15, -4.5], [-15, 1], [-130, 1]]
agents:
  - name: ego
    type: vehicle
    position: [0, 0]
    speed_mps: $ego_kph / 3.6
    preset: car
    ranges: {centre_bias_m: 0, speed_factor: 1}
  - name: leader
    type: vehicle
    preset: van
    position: [5.2 + 2 * $ego_kph / 3.6, 0]
    speed_mps: $ego_kph / 3.6
    controller: script
    actions:
      - when:
          gap_m: max($gap_m, 3 * $ego_kph / 3.6 / $sideways_mps + 2)
          to: stopped
        lane_change: {side: left, sideways_mps: $sideways_mps}
  - name: stopped
    type: vehicle
    preset: car
    position: ["10.4 + 4 * $ego_kph / 3.6 + max($gap_m, 3 * $ego_kph / 3.6 / $sideways_mps + 2)", 0]
    controller: script
ranges:
  vehicle: {speed_limit_mps: $ego_kph / 3.6}
# Progress: to within 8 m of the nearest stopped car.
checks: {collisions: 0, min_ttc_s: 1.0, offroad: false, min_progress_m: 30}
