# Copy this file, edit it, and pass it as --scenario. Units: metres, seconds, radians.
# x runs along the ego's route and y across it, away from the near kerb. A position is a body's centre.
# A start value is one number, or [low, high] for the search to choose from.
name: crosswalk
description: A pedestrian at the near kerb of a four-lane road, as the ego approaches a crosswalk.

step: 0.2             # between calls to the planner
decision_period: 0.2  # between the adversary's decisions; a multiple of step
duration: 10          # an episode ends after this long, at contact,
passed_by: 1          # or once the ego's rear is this far past every adversary

road:
  kerb: 2             # y of the near kerb; the ego drives in the lane next to it
  lanes: 4
  lane_width: 3.5
  speed_limit: 13.9   # told to the planner, and held to by the rule `speeding`
  crosswalk: 50       # x of its centre

ego:
  length: 4.7
  width: 1.85
  max_brake: 9        # m/s^2; the ego never reverses
  start:
    x: [0, 10]
    speed: [6, 12]

actors:               # pedestrians, vehicles and obstacles
  - kind: pedestrian
    adversary: true   # steered by the search
    radius: 0.3
    max_speed: 3      # both limits bound the vector's length
    max_acceleration: 1
    start:
      x: [47, 53]
      y: [0.5, 1.5]
      vx: [-0.3, 0.3]
      vy: [0, 1]
    area:             # the episode also ends when the pedestrian leaves this
      x: [30, 70]
      y: [0, 18]
