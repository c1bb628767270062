# A comment that saving keeps.
version: 1
name: Every key
map: map.shredmap
tracks: [tracks.csv]
window_s: [0, 3]
start: log
goals: log
seed: 7
signal_time_s: 12.5
traffic: {vehicle: 2, pedestrian: 1, cyclist: 0}
regions:
  - name: gate
    type: pedestrian
    count: [2, 3]
    goal: {region: stop, then: stop}
    ranges: {speed_limit_mps: [1.2, 1.6]}
    polygon: [[-24, 5.8], [-10, 5.8], [-10, 8.8], [-24, 8.8]]
    holes: [[[-20, 6.5], [-19, 6.5], [-19, 7.5], [-20, 7.5]]]
  - name: stop
    type: pedestrian
    count: 0
    polygons:
      - polygon: [[-24, -8.8], [-20, -8.8], [-20, -5.8], [-24, -5.8]]
      - polygon: [[-16, -8.8], [-12, -8.8], [-12, -5.8], [-16, -5.8]]
agents:
  - {name: edited, track: 1, speed_mps: 3, controller: idm}
  - {track: 2, removed: true}
  - {name: rider, type: cyclist, position: [-50, -4.2], heading_deg: 0, speed_mps: 4, goal: {waypoints: [[-30, -4.2], [40, -4.2]]}}
  - {name: waiting, position: [1.65, -60], goal: none}
  - {name: cone, type: obstacle, controller: still, position: [60, -4]}
ranges:
  vehicle: {throttle: 1.1, collision_weight: [5, 9]}
