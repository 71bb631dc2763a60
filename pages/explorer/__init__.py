"""Any operator's tensors as linked maps, for the Operators and Models pages."""
