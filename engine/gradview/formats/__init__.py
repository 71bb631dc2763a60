"""What gradview reads and writes: tensors, DxDispatch models, links and generated code."""
