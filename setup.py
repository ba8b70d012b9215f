from itertools import chain
from pathlib import Path

from setuptools import find_packages, setup

# CARLA has a top-level `agents` of its own, so these folders install inside our package.
NESTED = ("agents", "sut_adapters", "scenarios", "benchmarks")

PLANNERS = {
    "idm": "idm:Idm",
    "sound": "sound:Sound",
    "near_side_only": "defects:NearSideOnly",
    "static_filter": "defects:StaticFilter",
    "fast_filter": "defects:FastFilter",
    "late": "defects:Late",
    "parallel": "defects:Parallel",
    "written_off": "further_defects:WrittenOff",
    "turned_away": "further_defects:TurnedAway",
    "duty_cycle": "further_defects:DutyCycle",
    "short_sight": "further_defects:ShortSight",
    "creep": "further_defects:Creep",
    "diagonal": "further_defects:Diagonal",
    "fast_past_parked": "rule_defects:FastPastParked",
    "takes_priority": "rule_defects:TakesPriority",
    "squeezes": "rule_defects:Squeezes",
    "hurries": "rule_defects:Hurries",
    "shies": "rule_defects:Shies",
    "phantom": "rule_defects:Phantom",
    "gives_up": "rule_defects:GivesUp",
    "idm_conservative": "idm:ConservativeIdm",
    "fvdm": "fvdm:Fvdm",
    "mobil": "mobil:Mobil",
    "defensive": "defensive:Defensive",
    "narrow_corridor": "defensive:NarrowCorridor",
    "stopped_filter": "defensive:StoppedFilter",
    "cross_blind": "defensive:CrossBlind",
    "sumo": "sumo:Sumo",
    "highway_env": "highway:HighwayEnv",
    "nuplan": "nuplan_planners:NuPlan",
    "commonroad": "commonroad_planner:CommonRoad",
    "ros2": "ros2_bridge:Ros2",
    "carla-behavior": "carla_agents:Behavior",
    "carla-basic": "carla_agents:Basic",
    "carla-autopilot": "carla_agents:Autopilot",
    "carla-leaderboard": "carla_agents:Leaderboard",
}
METHODS = {
    "paper": "paper.three_stages:ThreeStages",
    "llm": "paper.llm_alone:LlmAlone",
    "grid": "paper.grid_search:GridSearch",
    "learning_to_collide": "paper.learning_to_collide:LearningToCollide",
    "basic_drl": "paper.drl:BasicDrl",
    "series_drl": "paper.drl:SeriesDrl",
    "ppo": "reinforcement.methods:Ppo",
    "sac": "reinforcement.methods:Sac",
    "guided": "guided.search:GuidedSearch",
    "random": "peers.random_search:RandomSearch",
    "mutation": "peers.archive_mutation:ArchiveMutation",
    "cma_mae": "peers.cma_mae:CmaMae",
    "cross_entropy": "peers.cross_entropy:CrossEntropy",
    "tree": "peers.tree_search:TreeSearch",
    "surrogate": "peers.surrogate_assisted:SurrogateAssisted",
    "policy": "saved_policy:SavedPolicy",
    "written": "written:Written",
}
RULES = {
    "collision": "collision:Collision",
    "blind_speed": "blind_speed:BlindSpeed",
    "no_yield": "no_yield:NoYield",
    "close_pass": "close_pass:ClosePass",
    "speeding": "speeding:Speeding",
    "off_road": "off_road:OffRoad",
    "needless_braking": "needless_braking:NeedlessBraking",
    "stuck": "stuck:Stuck",
}
SIMULATORS = {
    "twin": "carla_ast.simulation.twin:Twin",
    "carla": "carla_ast.carla_bridge.servers:Carla",
}

# Where CARLA's client has a wheel. On a later Python it gets an environment of its own.
HAS_CLIENT = (
    "python_version < '3.13' and (sys_platform == 'linux' and platform_machine == 'x86_64'"
    " or sys_platform == 'win32' and platform_machine == 'AMD64')"
)
REQUIREMENTS = [
    f"carla>=0.9.16,<0.10; {HAS_CLIENT}",
    "cloudpickle>=3.1",
    "dtaidistance>=2.5",
    "filelock>=4.7",
    "gymnasium>=1.4",
    "jinja2>=3.1",
    "lxml>=6.2",
    "matplotlib>=3.11",
    "msgspec>=0.23",
    "numba>=0.68",
    "numpy>=2.5",
    "openai>=3.80",
    "opencv-python-headless>=5.1",
    "pillow>=13.1",
    "platformdirs>=4.16",
    "plotly>=7.3",
    "py_trees>=2.6",
    "pyarrow>=27.0",
    "pydantic>=2.14",
    "ribs>=0.13",
    "rich>=15.0",
    "ruamel.yaml>=0.19",
    "safetensors>=0.8",
    "scenariogeneration>=0.16.7",
    "scikit-learn>=1.10",
    "scipy>=1.18",
    "shapely>=2.2",
    "stable-baselines3>=2.9",
    "torch>=2.16",
    "typer>=0.37",
]
EXTRAS = {
    "highway-env": ["highway-env>=1.12"],
    "ray": ["ray>=2.61; python_version < '3.15'"],
    "sumo": ["libsumo>=1.28"],
    "tensorboard": ["tensorboard>=2.22"],
    "tune": ["optuna>=5.1"],
}
TEST_TOOLS = [
    "hypothesis",
    "import-linter",
    "markdown-it-py",
    "msgpack",
    "mypy",
    "playwright",
    "pytest",
    "pytest-xdist",
    "ruff",
]


def entry_points(package: str, table: dict[str, str]) -> list[str]:
    return [f"{name} = carla_ast.{package}.{target}" for name, target in table.items()]


setup(
    name="carla-ast",
    version="0.1.0",
    description="Find out how a driving planner fails around pedestrians",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.12",  # CarlaAdversary runs beside CARLA's client, which has no build for a later Python
    packages=find_packages(include=["carla_ast*"])
    + [f"carla_ast.{name}" for name in find_packages(include=[f"{folder}*" for folder in NESTED])],
    package_dir={"carla_ast": "carla_ast"} | {f"carla_ast.{folder}": folder for folder in NESTED},
    package_data={"": ["py.typed", "*.yaml", "*.xodr", "*.html", "*.css", "*.js", "*.jinja", "*.txt"]},
    install_requires=REQUIREMENTS,
    extras_require=EXTRAS | {"test": [*TEST_TOOLS, *chain(*EXTRAS.values())]},
    entry_points={
        "console_scripts": ["carla-ast = carla_ast.cli:main"],
        "carla_ast.planners": entry_points("sut_adapters", PLANNERS),
        "carla_ast.methods": entry_points("agents", METHODS),
        "carla_ast.simulators": [f"{name} = {target}" for name, target in SIMULATORS.items()],
        "carla_ast.rules": entry_points("judging.rules", RULES),
    },
)
