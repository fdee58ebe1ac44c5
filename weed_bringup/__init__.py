"""What starts and serves a robot: its processes, their parameters and a camera source."""
