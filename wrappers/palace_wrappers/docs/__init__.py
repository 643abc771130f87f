"""palace-docs: what counts as a doc, and the scan of a project."""
