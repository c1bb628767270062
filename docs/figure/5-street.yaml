name: Blocked street
map: builtin:residential
seconds: 12
regions:
  - name: parked cars
    count: 3
    controller: still
    ranges: {length_m: [4.0, 4.6], width_m: 1.75}
    polygon: [[-30, 3.75], [-5, 3.75], [-5, 3.8], [-30, 3.8]]
agents:
  - {preset: van, controller: still, position: [-14, -2.2], heading_deg: 0}
  - {position: [-68, -1.45], speed_mps: 5}
  - {position: [-46.5, 20], speed_mps: 3}
  - {type: cyclist, position: [-32, -2], speed_mps: 3}
  - {type: pedestrian, position: [-28, 6.4], heading_deg: 180}
  - {type: pedestrian, position: [-58, -6.4], heading_deg: 0}
