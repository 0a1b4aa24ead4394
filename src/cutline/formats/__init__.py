"""Files to plain records. There is one reader a format, for every command."""
