"""OpenDRIVE maps: reading them, and finding places on them."""
