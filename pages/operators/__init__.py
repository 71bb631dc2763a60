"""The Operators page."""
