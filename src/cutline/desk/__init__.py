"""The photo desk: from notes and a story to a checked caption in the photo's file."""
