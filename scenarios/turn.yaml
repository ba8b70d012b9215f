# A scenario on a map: x follows the route round the corner, and the site lies at x = road.crosswalk.
name: turn
description: The ego turns right at a crossroads, across the crosswalk of the side street.

step: 0.1

place:
  map: crossroads.xodr  # an OpenDRIVE file, relative to this one, or a CARLA town such as Town03
  site: crosswalk-5     # `carla-ast sites MAP` lists them

road:
  crosswalk: 50
  speed_limit: 7        # where the map gives none

ego:
  start: {x: [10, 20], speed: [4, 7]}

actors:
  - kind: pedestrian
    start: {x: [48, 52], y: [0, 1.5], vx: [-0.3, 0.3], vy: [0, 1]}
    area: {x: [35, 65], y: [-1.5, 11]}
