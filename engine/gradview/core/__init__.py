"""What everything else is made of: errors, tensors, the base of descriptors, and launches."""
