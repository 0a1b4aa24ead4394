"""What the photo does for one caption."""
