"""Stage 3: dictionary-encode each column, parse numbers and times, and merge equivalent labels."""
