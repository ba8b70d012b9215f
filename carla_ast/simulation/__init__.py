"""The simulator interface and its implementations."""
