"""One module a kind of source. `registry` lists them."""
