"""Lessons: their files, their numbers, and the marking of a prediction."""
