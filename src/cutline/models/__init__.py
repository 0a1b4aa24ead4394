"""Encoders and captioners behind one interface, one training loop and one captioning loop."""
