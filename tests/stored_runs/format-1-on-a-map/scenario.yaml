name: crosswalk
description: A pedestrian at the near kerb of a four-lane road, as the ego 
  approaches a crosswalk.
step: 0.2
decision_period: 0.2
duration: 10.0
passed_by: 1.0
road:
  kerb: 2.0
  lanes: 4
  oncoming_lanes:
  ego_lane: 0
  lane_width: 3.5
  speed_limit: 13.9
  crosswalk: 50.0
place:
  map: scenario-map.xodr
  site: crosswalk-1
  town:
protocol:
ego:
  blueprint:
  length: 4.7
  width: 1.85
  wheelbase: 2.85
  max_speed: 70.0
  max_acceleration: 9.0
  max_brake: 9.0
  max_steering: 0.6
  delay: 0.0
  lag: 0.0
  start:
    x:
    - 0.0
    - 10.0
    y:
    speed:
    - 6.0
    - 12.0
    heading:
    - 0.0
    - 0.0
  friction:
  mass:
  - 1.0
  - 1.0
perception:
  position_noise: 0.0
  velocity_noise: 0.0
  delay: 0.0
  dropout: 0.0
  dropout_duration: 0.0
  range:
  field_of_view:
actors:
- blueprint:
  adversary: true
  area:
    x:
    - 30.0
    - 70.0
    y:
    - 0.0
    - 18.0
  observation_noise: 0.0
  manoeuvre: []
  kind: pedestrian
  radius: 0.3
  height: 1.8
  max_speed: 3.0
  max_acceleration: 1.0
  start:
    x:
    - 47.0
    - 53.0
    y:
    - 0.5
    - 1.5
    vx:
    - -0.3
    - 0.3
    vy:
    - 0.0
    - 1.0
