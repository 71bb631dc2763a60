"""A descriptor in forms that people take away."""
