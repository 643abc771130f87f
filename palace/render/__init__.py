"""Results as words: excerpts, citations and paging."""
