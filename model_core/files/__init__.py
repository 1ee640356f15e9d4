"""Models as files: the exported document, and published scores written by hand."""
