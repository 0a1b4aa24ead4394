"""A desk at work on a folder: all that the review page asks for, with no web server in it."""
