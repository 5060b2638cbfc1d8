"""What the demo is filled with. It runs as a process of its own, under the demo's settings."""
