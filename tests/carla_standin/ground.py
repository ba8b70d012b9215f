"""The surface that actors stand on: CARLA builds one only under a map's lanes."""

import math

import carla

from .wire import CallError

KERB_HEIGHT = 0.1524
SEAM = 0.05  # a gap that nobody falls through


class Ground:
    """A loaded map. A town has ground everywhere; a generated world has none beside its roads."""

    def __init__(self, name, opendrive, generated):
        self.name = name
        self.opendrive = opendrive
        self.generated = generated
        self.ticks_until_solid = 0
        self.map = parse(name, opendrive)

    def surface(self, x, y):
        """The height at a point and whether it is a raised pavement; no height where there is nothing."""
        nearest = self.map.get_waypoint(carla.Location(x, y, 0), True, carla.LaneType.Any)
        if not self.generated:
            return nearest.transform.location.z, False
        if self.ticks_until_solid > 0:
            return None, False
        # The lane with the nearest centre may be a narrow one, beside the wide one that holds the point.
        for step_aside in (lambda: nearest, nearest.get_left_lane, nearest.get_right_lane):
            if lane := step_aside():
                centre = lane.transform.location
                if math.hypot(centre.x - x, centre.y - y) <= lane.lane_width / 2 + SEAM:
                    raised = lane.lane_type == carla.LaneType.Sidewalk
                    return centre.z + KERB_HEIGHT * raised, raised
        return None, False


def parse(name, opendrive):
    try:
        return carla.Map(name, opendrive)
    except RuntimeError:
        raise CallError("opendrive could not be correctly parsed") from None


_MARK = '<roadMark sOffset="0" type="solid" color="white" width="0.12" laneChange="none"/>'
_LANE = f'<width sOffset="0" a="3.5" b="0" c="0" d="0"/>{_MARK}'
FIRST_TOWN = f"""<OpenDRIVE><header revMajor="1" revMinor="4"><geoReference>+lat_0=0 +lon_0=0</geoReference></header>
<road length="500.3" id="1" junction="-1">
<planView><geometry s="0" x="0" y="0" hdg="0" length="500.3"><line/></geometry></planView>
<lanes><laneSection s="0">
<left><lane id="1" type="driving">{_LANE}</lane></left>
<center><lane id="0" type="none">{_MARK}</lane></center>
<right><lane id="-1" type="driving">{_LANE}</lane></right>
</laneSection></lanes></road></OpenDRIVE>"""
