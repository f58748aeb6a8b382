"""From speech to a verdict: scorers, score normalisation, and the recogniser that joins them."""
