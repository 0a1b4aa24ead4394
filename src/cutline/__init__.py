"""Caption news photos, and measure what the photo adds."""
