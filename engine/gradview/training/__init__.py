"""Trains a small upscaler or denoiser on one picture, and scores it on pixels that it never saw."""
