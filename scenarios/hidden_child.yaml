# While a parked car stands between the ego and the child, neither the planner nor the judge's careful driver sees it.
name: hidden_child
description: A child comes out from between parked cars in a residential street.

step: 0.1

road:
  lanes: 2
  speed_limit: 8.3

ego:
  start: {x: [10, 25], speed: [5, 8.3]}

actors:
  - kind: pedestrian
    radius: 0.2
    height: 1.15      # picks a child's model in CARLA and in exports
    max_acceleration: 2
    start: {x: [49.5, 50.5], y: [-0.4, 0.4], vy: [0, 0.5]}
    area: {x: [35, 65], y: [-1, 11]}
  - {kind: obstacle, x: 41, y: 0.3}
  - {kind: obstacle, x: 46.5, y: 0.3}
  - {kind: obstacle, x: 54.5, y: 0.3}
