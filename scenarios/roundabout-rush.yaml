# Nothing but counts: every agent is drawn from the whole map.
version: 2
name: Roundabout rush hour
map: builtin:roundabout
traffic: {vehicle: 26, pedestrian: 12, cyclist: 6}
