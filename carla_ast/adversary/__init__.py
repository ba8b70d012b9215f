"""What steers the adversaries in an episode: a manoeuvre, a recording or a trained policy."""
