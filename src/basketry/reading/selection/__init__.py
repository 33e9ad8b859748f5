"""The option `only`: keep the rows of a table that satisfy a condition."""
