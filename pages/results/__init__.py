"""What stands around a result: its checks, its tabs and its downloads."""
