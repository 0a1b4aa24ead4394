"""The stored corpus, importing into it, and the generated newsroom."""
