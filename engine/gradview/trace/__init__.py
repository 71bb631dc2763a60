"""Which cells feed which, through one operator or a whole program."""
