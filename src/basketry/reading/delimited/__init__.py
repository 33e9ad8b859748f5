"""Stage 1 for CSV, TSV and FIMI text: detect the dialect, read blocks of records, and split fields."""
