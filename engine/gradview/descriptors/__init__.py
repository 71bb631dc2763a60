"""What every operator's descriptor is made of: records, tensors, enums and shared rules."""
