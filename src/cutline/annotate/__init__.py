"""Entity taggers and person detectors, run on demand into a cache keyed by content."""
