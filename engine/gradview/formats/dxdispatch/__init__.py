"""DxDispatch JSON models: reading them, and running their commands."""
