# See crosswalk.yaml for what each field means.
name: along_road
description: A pedestrian walks along the edge of a two-lane road, with or against the traffic.

road:
  lanes: 2

ego:
  start: {x: [0, 10], speed: [6, 12]}

actors:
  - kind: pedestrian
    start: {x: [45, 55], y: [1, 1.8], vx: [-1.5, 1.5]}
    area: {x: [25, 85], y: [0, 11]}
