# The wider road of Wen et al. See crosswalk.yaml for what each field means.
name: six_lanes
description: The crosswalk scenario on a road of six lanes.

road:
  lanes: 6
  crosswalk: 50

ego:
  start: {x: [0, 10], speed: [6, 12]}

actors:
  - kind: pedestrian
    start: {x: [47, 53], y: [0.5, 1.5], vx: [-0.3, 0.3], vy: [0, 1]}
    area: {x: [30, 70], y: [0, 25]}
