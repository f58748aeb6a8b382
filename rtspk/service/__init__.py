"""The always-on service: its run loop, outputs, door and calls."""
