"""What the photo does for one caption, and what in it the article does not bear out."""
