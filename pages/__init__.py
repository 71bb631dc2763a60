"""The playground. `shell.py` is its frame, and each page has a folder."""
