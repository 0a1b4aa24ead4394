"""One article from one file: plain text, Markdown, HTML, Word or a wire's format."""
