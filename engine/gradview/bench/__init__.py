"""The benchmark behind `gradview bench`. docs/internals/performance.md gives its method."""
