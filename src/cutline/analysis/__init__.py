"""From generations files and the corpus to tables, findings and a gallery."""
