"""One loop that asks any captioner about any samples, with one journal."""
