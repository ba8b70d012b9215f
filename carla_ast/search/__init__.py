"""The budgeted search: methods ask the meter for episodes, and it counts, judges and keeps them."""
