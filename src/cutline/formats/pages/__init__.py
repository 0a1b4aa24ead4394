"""A saved web page as its headline, paragraphs and figures."""
