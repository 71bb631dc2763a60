"""Tries a user's kernel on many awkward cases, and shrinks the first that fails."""
