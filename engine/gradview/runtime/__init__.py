"""Devices, buffers and dispatch. This layer knows no operator by name."""
