"""The one front end: streaming stages from samples to feature frames."""
