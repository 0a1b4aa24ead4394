"""Whether this machine can run cutline. What a broken install could break is imported late."""
