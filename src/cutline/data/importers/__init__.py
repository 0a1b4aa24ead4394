"""One module for each kind of source. `registry` lists them, and says how to add one."""
