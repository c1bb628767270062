version: 1
map: map.shredmap
tracks: [tracks.csv]
agents:
  - {name: car, position: [-40, -1.65]}
ranges:
  vehicle: {start_speed_mps: 4}
