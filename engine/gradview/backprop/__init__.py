"""A small network stepped through cell by cell, for the Backprop page."""
