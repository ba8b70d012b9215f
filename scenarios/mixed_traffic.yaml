# crosswalk.yaml and cut_in.yaml explain the fields.
name: mixed_traffic
description: A town street with traffic both ways, where a car and three pedestrians work together against the ego.

step: 0.1
decision_period: 0.2
duration: 10

road:
  lanes: 4
  speed_limit: 13.9
  crosswalk: 60

ego:
  start:
    x: [0, 10]
    speed: [8, 12]

actors:
  - kind: vehicle
    max_speed: 17
    start: {x: [15, 35], y: 7.25, speed: [7, 12]}
    area: {y: [2, 9]}
  - kind: pedestrian
    start: {x: [57, 63], y: [0.5, 1.5], vy: [0, 1]}
    area: {y: [-15, 30]}
  - kind: pedestrian
    start: {x: [70, 80], y: [0, 1.5], vx: [-1, 1]}
    area: {y: [-15, 30]}
  - kind: pedestrian
    start: {x: [57, 63], y: [16.5, 17.5], vy: [-1, 0]}
    area: {y: [-15, 30]}

  # A vehicle that is no adversary and has no manoeuvre keeps its lane, its speed and its distance.
  - kind: vehicle
    adversary: false
    start: {x: [-35, -25], speed: [9, 12]}
  - kind: vehicle
    adversary: false
    start: {x: [-25, -10], y: 7.25, speed: [9, 12]}
  - kind: vehicle
    adversary: false
    start: {x: [90, 130], y: 10.75, speed: [9, 13], heading: 3.14159}
