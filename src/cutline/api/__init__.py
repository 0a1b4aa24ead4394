"""One function per command, exported lazily from `cutline`."""
