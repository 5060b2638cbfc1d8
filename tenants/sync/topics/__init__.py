"""What each topic adds to the pushes, the sweep and the observer."""
