"""Search methods from the literature, against which the default search is measured."""
