"""The benchmark behind `gradview bench`. docs/performance.md gives its method."""
