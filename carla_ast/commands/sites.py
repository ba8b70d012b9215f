"""The places on a map where a scenario can be laid."""

import shlex
from pathlib import Path

from rich.table import Table

from carla_ast.errors import InputError
from carla_ast.maps.courses import MAX_REACH
from carla_ast.maps.omissions import omissions, usable_sites
from carla_ast.maps.sites import Site, open_map
from carla_ast.reporting.terminal import plain_console
from carla_ast.scenario.map_files import find_map
from carla_ast.scenario.schema import Place
from carla_ast.support.atomic import replacing
from carla_ast.support.strict import validated

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


class SiteList(list[Site]):
    skipped: list[str]  # a sentence on each kind of thing in the map that gave no site or was not read


def sites(map: str | Path, *, picture: str | Path | None = None, quiet: bool = False) -> SiteList:
    """The usable places of an OpenDRIVE file or a CARLA town, crosswalks first; drawn to `picture` if that is given."""
    picture = picture and Path(picture).expanduser()
    if isinstance(picture, Path) and picture.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"The picture's name, {picture}, must end in one of {', '.join(PICTURE_SUFFIXES)}.")
    survey = open_map(Path(find_map(validated(Place, {"map": str(map)}, "Setting"), Path()).map))
    found = SiteList(usable_sites(survey))
    found.skipped = omissions(survey)
    console = plain_console()
    console.quiet = quiet
    console.print(_table(found))
    if any(site.course.locate(0)[0].left_hand for site in found):
        console.print("Traffic keeps left on this map.")
    if found.skipped:
        console.print("\n  ".join(["Skipped:", *found.skipped]), soft_wrap=True)
    if isinstance(picture, Path):
        from carla_ast.maps.picture import draw_sites

        with replacing(picture) as draft:
            draw_sites(survey.network, found, draft)
        console.print(f"Picture: {picture}", soft_wrap=True)
    copy = f"carla-ast scenarios crosswalk --map {shlex.quote(str(map))} --site {found[0].name} --out here.yaml"
    console.print(f"To lay a scenario on one:\n  {copy}", soft_wrap=True)
    return found


def _table(found: list[Site]) -> Table:
    table = Table("site", "ego comes", "x", "y", "road/lane", "m before", "m after", "roadside", box=None)
    for site in found:
        course, (x, y, _) = site.course, site.course.position
        lane, _ = course.locate(0)
        reach = (
            f"{metres:.0f}" if metres < MAX_REACH else f"{MAX_REACH:.0f}+" for metres in (course.approach, course.exit)
        )
        table.add_row(
            site.name, site.manoeuvre, f"{x:.0f}", f"{y:.0f}", f"{lane.road}/{lane.lane}", *reach, site.roadside
        )
    return table
