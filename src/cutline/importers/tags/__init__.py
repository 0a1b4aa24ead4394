"""What runs in Exiv2's own process. The main one reaches it through `archives.exiv2_process`."""
