"""What a photo's XMP, IPTC and EXIF say about it. The desk does the writing."""
