"""OpenDRIVE maps: reading them, finding places on them, and writing one for a straight road."""
