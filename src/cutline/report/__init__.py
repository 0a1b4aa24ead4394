"""Terminal, HTML, CSV and LaTeX views of a result."""
