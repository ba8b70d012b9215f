"""Failures grouped by cause, each with a sentence and a simple example."""
