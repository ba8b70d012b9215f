# crosswalk.yaml and cut_in.yaml explain the fields.
name: merge
description: A slower car on the slip lane of a motorway, which must merge before that lane ends.

step: 0.1
decision_period: 0.2
duration: 8
passed_by: 5

road:
  lanes: 3
  oncoming_lanes: 0
  ego_lane: 1           # the slip lane is next to the kerb
  speed_limit: 25

ego:
  start:
    x: 0
    speed: [18, 25]

actors:
  - kind: vehicle
    max_speed: 30
    start:
      x: [20, 80]
      y: [3.25, 4.25]
      speed: [8, 16]
    area:
      y: [2, 12.5]
  - kind: obstacle      # the barrier at the end of the slip lane
    length: 60
    width: 2
    x: 190
    y: 3.25
