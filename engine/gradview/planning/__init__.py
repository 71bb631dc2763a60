"""Turns descriptors into kernel launches. Nothing here touches OpenCL."""
