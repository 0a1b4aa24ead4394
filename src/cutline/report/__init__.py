"""Terminal, HTML, CSV, LaTeX and figure views of a result."""
