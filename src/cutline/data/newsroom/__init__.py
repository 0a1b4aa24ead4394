"""A generated corpus whose truth is known: only picture and article together give the caption."""
