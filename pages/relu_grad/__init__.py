"""The ReluGrad page."""
