"""Planners that several families share. Nothing here touches OpenCL."""
