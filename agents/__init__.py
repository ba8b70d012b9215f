"""Search methods, teachers and learners. The methods are registered as entry points in setup.py."""
