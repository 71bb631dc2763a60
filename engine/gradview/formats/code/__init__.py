"""Generated code: a descriptor as Python or C++, and an experiment as a script."""
