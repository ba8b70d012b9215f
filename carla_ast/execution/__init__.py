"""Where episodes are played: in this process, on workers, or on a Ray cluster."""
