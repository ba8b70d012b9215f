"""One HTML file that needs nothing else: a template, its data, and plotly.js from the installed package."""

import base64
import gzip
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from carla_ast.reporting import wording
from carla_ast.reporting.scenery import COLOURS
from carla_ast.support.atomic import replacing
from carla_ast.support.units import count, kmh


def write_page(path: Path, template: str, data: dict[str, Any], **context: Any) -> None:
    """The template sees `context`, and the page's scripts see `data`."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"count": count, "kmh": kmh, "number": wording.number}
    packed = gzip.compress(json.dumps(data, separators=(",", ":"), allow_nan=False).encode(), 4, mtime=0)
    plotly = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")
    text = templates.get_template(template).render(
        context, data=Markup(base64.b64encode(packed).decode()), plotly=Markup(plotly), colours=COLOURS
    )
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")
