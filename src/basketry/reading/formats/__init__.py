"""Stage 1: open a source as a table of named columns, or as lists of items. One module per format."""
