"""The Plotly figures of a result, for the report and for `plot()`."""
