# The search steers all three together. See crosswalk.yaml for what each field means.
name: group
description: "Three pedestrians at a crosswalk on a two-lane road: two at the near kerb, one at the far one."

road:
  lanes: 2
  crosswalk: 50

ego:
  start: {x: [0, 10], speed: [6, 12]}

actors:
  - kind: pedestrian
    start: {x: [47, 49.5], y: [0.5, 1.5], vx: [-0.3, 0.3], vy: [0, 1]}
    area: {x: [30, 70], y: [-3, 14]}
  - kind: pedestrian
    start: {x: [50.5, 53], y: [0.5, 1.5], vx: [-0.3, 0.3], vy: [0, 1]}
    area: {x: [30, 70], y: [-3, 14]}
  - kind: pedestrian
    start: {x: [47, 53], y: [9.5, 10.5], vx: [-0.3, 0.3], vy: [-1, 0]}
    area: {x: [30, 70], y: [-3, 14]}
