"""The stand-in's physics, in CARLA's frame: left-handed, with angles in degrees.

They differ from the twin's on purpose: pedals act with a lag, power and grip run out, air and engine drag, the gearbox
starts in neutral, wheels must spin up, and a walker follows the rules of Unreal's character movement.
"""

import math
import struct

from .blueprints import VEHICLES, WALKERS

GRAVITY = 9.81
SUBSTEP = 0.01


def approach(value, target, step, lag):
    return target + (value - target) * math.exp(-step / lag)


class Body:
    """Any actor. On its own it never moves, like the spectator."""

    tags = b""
    size = (0.0, 0.0, 0.0)
    origin_height = 0.0
    solid = False
    LATE = 0  # whether a control takes effect only in the tick after the next

    def __init__(self, identity, description, transform, parent=None):
        self.id = identity
        self.description = description
        self.name = description[1]
        self.attributes = {key: value for key, _, value in description[2]}
        self.parent = parent
        self.token = b""
        self.physics = True
        self.vx = self.vy = self.vz = self.yaw_rate = 0.0
        self.acceleration = (0.0, 0.0, 0.0)
        self.place(transform)

    def place(self, transform):
        (self.x, self.y, self.z), (self.pitch, self.yaw, self.roll) = transform

    def set_velocity(self, velocity):
        """Only what is simulated as a rigid body takes a velocity: not a walker."""

    def advance(self, step, ground):
        pass

    def control_in_force(self):
        in_force = self.earlier_control if self.LATE else self.control
        self.earlier_control = list(self.control)
        return in_force

    def pose(self):
        return self.x, self.y, self.z, self.pitch, self.yaw, self.roll

    def box(self):
        extent = [side / 2 for side in self.size]
        return [[0.0, 0.0, extent[2] - self.origin_height], extent, [0.0, 0.0, 0.0], self.id]

    def record(self):
        return [self.id, self.parent.id if self.parent else 0, self.description, self.box(), self.tags, self.token]

    def state(self):
        motion = (self.vx, self.vy, self.vz, 0.0, 0.0, self.yaw_rate, *self.acceleration)
        return struct.pack("<IB15f54s", self.id, 1, *self.pose(), *motion, self.packed_control())

    def packed_control(self):
        return b""

    def fall(self, step, height):
        """Drop towards the surface, and say whether the body stands on it."""
        self.vz -= GRAVITY * step
        self.z += self.vz * step
        if height is None or not height - 1.0 < self.z - self.origin_height <= height:
            return False
        self.z, self.vz = height + self.origin_height, 0.0
        return True


class Car(Body):
    tags = bytes([14])
    solid = True
    MAX_STEER = 70.0
    STEER_CURVE = ((0.0, 1.0), (20.0, 0.9), (60.0, 0.8), (120.0, 0.7))  # km/h, share of the full angle
    ENGINE_LAG, BRAKE_LAG, STEER_LAG, WHEEL_LAG = 0.25, 0.12, 0.08, 0.15
    TRACTION, POWER, BRAKING = 4.2, 52.0, 7.2  # m/s², W/kg, m/s²
    ENGINE_BRAKING = 0.5  # m/s², from 10 m/s up
    ENGAGE_TIME = 1.8
    SPEED_LIMIT = 30.0  # km/h, until a car passes a sign

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.size = VEHICLES[self.name]
        self.wheelbase = 0.585 * self.size[0]
        self.control = self.earlier_control = [0.0, 0.0, 0.0, False, False, False, 0]
        self.target_speed = None
        self.constant_speed = None
        self.speed = self.wheel_speed = self.engine = self.brakes = self.wheel_angle = self.revving = 0.0
        self.gear = 0

    def set_velocity(self, velocity):
        yaw = math.radians(self.yaw)
        self.speed = velocity[0] * math.cos(yaw) + velocity[1] * math.sin(yaw)

    def advance(self, step, ground):
        if not self.physics:
            return
        height, _ = ground.surface(self.x, self.y)
        control = self.control_in_force()
        substeps = max(1, round(step / SUBSTEP))
        for _ in range(substeps):
            if self.fall(step / substeps, height):
                self.drive(step / substeps, control)
            self.roll_on(step / substeps)

    def drive(self, step, control):
        throttle, steer, brake, hand_brake, _, manual, gear = control
        if self.target_speed is not None:
            error = self.target_speed - self.speed
            throttle, brake, manual, gear = 0.2 + error, -error, True, 1
        throttle, brake = min(max(throttle, 0.0), 1.0), min(max(brake, 0.6 * hand_brake, 0.0), 1.0)
        self.revving += step * (throttle > 0)
        self.gear = gear if manual else max(self.gear, int(self.revving > self.ENGAGE_TIME))
        in_gear = self.gear > 0
        self.engine = approach(self.engine, throttle**1.3 * in_gear, step, self.ENGINE_LAG)
        self.brakes = approach(self.brakes, brake, step, self.BRAKE_LAG)
        self.wheel_speed = approach(self.wheel_speed, self.speed, step, self.WHEEL_LAG)
        self.wheel_angle = approach(self.wheel_angle, min(max(steer, -1.0), 1.0) * self.lock(), step, self.STEER_LAG)
        push = self.engine * min(self.TRACTION, self.POWER / max(self.speed, 1.0))
        drag = (
            0.12 + 0.0006 * self.speed**2 + in_gear * (1 - self.engine) * self.ENGINE_BRAKING * min(self.speed / 10, 1)
        )
        skid = min(max(self.speed - self.wheel_speed - 1.0, 0.0), 5.0)
        self.speed = max(0.0, self.speed + step * (push - drag - skid - self.BRAKING * self.brakes))
        if self.constant_speed is not None:
            self.speed = self.constant_speed

    def lock(self):
        speed = 3.6 * self.speed
        for (low, first), (high, second) in zip(self.STEER_CURVE, self.STEER_CURVE[1:], strict=False):
            if speed < high:
                return self.MAX_STEER * (first + (second - first) * (speed - low) / (high - low))
        return self.MAX_STEER * self.STEER_CURVE[-1][1]

    def roll_on(self, step):
        slip = math.atan(math.tan(math.radians(self.wheel_angle)) / 2)
        understeer = 1 + 0.0004 * self.speed**2
        self.yaw_rate = math.degrees(2 * self.speed * math.sin(slip) / self.wheelbase / understeer)
        self.yaw = math.remainder(self.yaw + self.yaw_rate * step, 360)
        course = math.radians(self.yaw) + slip
        self.vx, self.vy = self.speed * math.cos(course), self.speed * math.sin(course)
        self.x += self.vx * step
        self.y += self.vy * step

    def covers(self, x, y, margin):
        yaw = math.radians(self.yaw)
        along = (x - self.x) * math.cos(yaw) + (y - self.y) * math.sin(yaw)
        across = (y - self.y) * math.cos(yaw) - (x - self.x) * math.sin(yaw)
        return math.hypot(max(abs(along) - self.size[0] / 2, 0), max(abs(across) - self.size[1] / 2, 0)) <= margin

    def outline(self):
        """Points round the box, close enough together to tell whether two cars touch."""
        cos, sin = math.cos(math.radians(self.yaw)), math.sin(math.radians(self.yaw))
        length, width, _ = self.size
        return [
            (self.x + along * length * cos - across * width * sin, self.y + along * length * sin + across * width * cos)
            for along in (-0.5, -0.25, 0.0, 0.25, 0.5)
            for across in (-0.5, 0.0, 0.5)
        ]

    def packed_control(self):
        green = 2
        return struct.pack("<3f3?ifB", *self.control[:6], self.gear, self.SPEED_LIMIT, green)

    def physics_record(self):
        """As in CARLA, the wheels' positions are in the world's frame and in centimetres."""
        cos, sin = math.cos(math.radians(self.yaw)), math.sin(math.radians(self.yaw))
        wheels = [
            [
                *(3.5, 0.25, self.MAX_STEER * (along > 0), 35.0, 1000.0, 3000.0, 2.0, 17.0, 1000.0),
                [100 * (self.x + along * cos - across * sin), 100 * (self.y + along * sin + across * cos), 35.0],
            ]
            for along in (self.wheelbase / 2, -self.wheelbase / 2)
            for across in (-0.8, 0.8)
        ]
        engine = [[[0.0, 400.0], [5000.0, 400.0]], 6000.0, 1.0, 0.15, 2.0, 0.35]
        gearbox = [True, 0.1, 10.0, 3.2, [[ratio, 0.3, 0.65] for ratio in (4.0, 2.0, 1.5, 1.0)]]
        return [*engine, *gearbox, 1700.0, 0.3, [0.0, 0.0, -0.3], self.STEER_CURVE, wheels, False]


class Walker(Body):
    tags = bytes([12])
    solid = True
    TOP_SPEED = 40.96  # CARLA's
    MAX_ACCELERATION, FRICTION, BRAKING = 20.48, 8.0, 20.48  # Unreal's defaults

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.size = WALKERS[self.name]
        self.origin_height = self.size[2] / 2
        self.control = self.earlier_control = [[1.0, 0.0, 0.0], 0.0, False]
        self.on_pavement = True
        self.alive = True

    def advance(self, step, ground):
        # The direction is not normalised: a longer or shorter one changes the speed.
        (along_x, along_y, _), speed, _ = self.control_in_force()
        velocity = self.stride(complex(self.vx, self.vy), complex(along_x, along_y) * speed * self.alive, step)
        self.vx, self.vy = velocity.real, velocity.imag
        x, y = self.x + self.vx * step, self.y + self.vy * step
        height, raised = ground.surface(x, y)
        if raised and not self.on_pavement:
            self.vx = self.vy = 0.0
            return
        self.x, self.y, self.on_pavement = x, y, raised
        self.fall(step, height)
        if math.hypot(self.vx, self.vy) > 0.1:
            self.yaw = math.degrees(math.atan2(self.vy, self.vx))

    def stride(self, velocity, command, step):
        """The command is a joystick: how far it is pushed scales both the top speed and the acceleration."""
        stick = command / max(self.TOP_SPEED, abs(command))
        top, speed = self.TOP_SPEED * abs(stick), abs(velocity)
        if speed > 1.01 * top:
            braked = max(0.0, speed - step * (2 * self.FRICTION * speed + self.BRAKING))
            top = max(top, braked)
            velocity *= (top if (stick / velocity).real > 0 else braked) / speed
        elif stick:
            velocity += (speed * stick / abs(stick) - velocity) * min(self.FRICTION * step, 1.0)
        velocity += stick * self.MAX_ACCELERATION * step
        return velocity * top / abs(velocity) if abs(velocity) > top else velocity

    def packed_control(self):
        direction, speed, jump = self.control
        return struct.pack("<4f?", *direction, speed, jump)


def touching(car, other):
    if math.hypot(car.x - other.x, car.y - other.y) > car.size[0] + other.size[0] or abs(car.z - other.z) > 3:
        return False
    if isinstance(other, Walker):
        return car.covers(other.x, other.y, other.size[0] / 2)
    return any(a.covers(x, y, 0) for a, b in ((car, other), (other, car)) for x, y in b.outline())


def collide(car, other):
    """Spoil both velocities, as a real contact does, and return the closing speed."""
    closing = math.hypot(car.vx - other.vx, car.vy - other.vy)
    if isinstance(other, Car):
        car.speed = other.speed = (car.speed + other.speed) / 2
    elif other.attributes["is_invincible"].lower() == "true":
        car.speed = 0.0
    else:
        other.alive = other.alive and car.speed < 1.0
        other.vx, other.vy = car.vx, car.vy
    yaw = math.radians(car.yaw)
    car.vx, car.vy = car.speed * math.cos(yaw), car.speed * math.sin(yaw)
    return closing
