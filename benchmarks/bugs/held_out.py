"""The bugs on which results are reported. Whoever tunes the search must not read this file."""

from .bug import bugs_among
from .case import cases_of

BUGS = bugs_among(globals())
CASES = cases_of("held-out", [])
