"""The ResampleGrad page."""
