"""Scenario files, their roads, and the arrays made from them."""
