"""The Workflow page's upscaler, which goes through DirectML's six steps."""
