"""What is measured of episodes. None of it assigns fault."""
