"""What every page may use: the address, messages, the device and the server."""
