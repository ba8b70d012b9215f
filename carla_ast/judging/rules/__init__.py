"""The rules that ship, one in each file. They are registered as entry points in setup.py."""
