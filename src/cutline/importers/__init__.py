"""One module or folder a format, and the screening of what they yield."""
