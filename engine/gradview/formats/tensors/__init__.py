"""Where a tensor's values come from: typed text, patterns and files."""
