"""A descriptor as the texts of a form, and back."""
