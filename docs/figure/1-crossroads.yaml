name: Signalled crossroads
map: builtin:crossroads
seconds: 9
signal_time_s: 20
agents:
  - {position: [-27, -1.65], speed_mps: 6}
  - {position: [33, 1.65], speed_mps: 7}
  - {position: [-1.65, 26], speed_mps: 5}
  - {position: [1.65, -20]}
  - {type: cyclist, position: [-22, -4.1], speed_mps: 4}
  - {type: cyclist, position: [22, 4.1], speed_mps: 4}
  - {type: pedestrian, position: [-8, 11], heading_deg: -30}
  - {type: pedestrian, position: [16, 7.5], heading_deg: 180}
  - {type: pedestrian, position: [14, -7.5], heading_deg: 180}
  - {type: pedestrian, position: [-30, 7.2], heading_deg: 0}
  - {type: pedestrian, position: [-7.2, -24], heading_deg: 90}
