"""What a photographer typed about a photo."""
