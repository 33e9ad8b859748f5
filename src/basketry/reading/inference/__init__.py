"""Stage 2: infer from the first rows the header, the columns with no items, and the layout."""
