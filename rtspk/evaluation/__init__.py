"""Measures accuracy and latency."""
