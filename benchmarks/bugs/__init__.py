"""The default search beside its peers, on planners with several planted bugs at once."""
