"""Stored episodes as OpenSCENARIO, written the way that each player really plays it."""
