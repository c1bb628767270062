# Two cars join from the ramp. The lorry is scripted and does not make room.
version: 2
name: Motorway merge
map: builtin:motorway-merge
regions:
  - name: through traffic
    type: vehicle
    count: [5, 7]
    ranges: {top_speed: [1.2, 1.5], start_speed_mps: [20, 25]}
    polygon: [[-300, -7.4], [-60, -7.4], [-60, 0], [-300, 0]]
  - name: joining
    type: vehicle
    count: 2
    ranges: {top_speed: [1.2, 1.5], start_speed_mps: [14, 18]}
    polygon: [[-170, -19], [-90, -13], [-90, -8.2], [-170, -12]]
agents:
  - name: lorry
    type: vehicle
    controller: idm
    position: [-140, -5.55]
    speed_mps: 20
    ranges: {length_m: 9, width_m: 2.5, speed_limit_mps: 22, top_speed: 1.2, caution: 0, lane_changes: 0}
# Of a car in the through traffic.
checks: {at_fault_collisions: 0, offroad: false, min_progress_m: 100}
