"""The sidebar in which a descriptor and its data are edited."""
