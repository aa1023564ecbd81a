"""What all span formats share: one span tree, and one way from it to steps."""
