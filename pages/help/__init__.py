"""The manual, inside the playground."""
