"""CARLA as a simulator.

CARLA's client can abort its process, so it runs in a child (`stage`, and the modules that import `carla`). The planner,
the adversary, the judge and the run folder stay in ours (`simulator`).
"""
