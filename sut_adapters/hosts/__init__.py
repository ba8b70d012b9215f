"""Scripts that run under a planner's own interpreter, which may be Python 3.9. They import nothing of carla_ast."""
