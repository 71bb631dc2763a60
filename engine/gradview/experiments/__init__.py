"""The experiments that the playground runs on single operators and uploaded models."""
