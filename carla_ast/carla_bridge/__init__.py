"""CARLA as a simulator, and stored runs taken to it by `validate` or inside a user's own script.

CARLA's client can abort its process, so it runs in a child (`session`, and the modules that import `carla`). The
planner, the adversary, the rules and the run folder stay in ours (`simulator`).
"""
