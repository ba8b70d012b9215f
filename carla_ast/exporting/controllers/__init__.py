"""Copied into each export for ScenarioRunner, and run in its environment: they must not import carla_ast."""
