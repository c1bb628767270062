name: Boulevard
map: builtin:boulevard
seconds: 8
signal_time_s: 1
agents:
  - {position: [-108, -3.7], speed_mps: 6}
  - {position: [-116, -7], speed_mps: 8}
  - {position: [-102, -10.2], speed_mps: 6}
  - {position: [-34, 3.7], speed_mps: 6}
  - {position: [-22, 7], speed_mps: 8}
  - {position: [-38, 10.2], speed_mps: 6}
  - {position: [-71.7, 35]}
  - {type: cyclist, position: [-92, -12.8], speed_mps: 4}
  - {type: cyclist, position: [-48, 12.8], speed_mps: 4}
  - {type: pedestrian, position: [-78, 24], heading_deg: 30}
  - {type: pedestrian, position: [-60, -22], heading_deg: 200}
  - {type: pedestrian, position: [-105, 18.5], heading_deg: 0}
  - {type: pedestrian, position: [-35, -18.5], heading_deg: 180}
