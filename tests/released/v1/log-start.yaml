version: 1
map: map.shredmap
tracks: [tracks.csv]
agents:
  - {track: 1, speed_mps: 3}
