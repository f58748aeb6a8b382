"""Fits, calibrates and exports models. `corpus`, `recipes`, `calibrate` and `networks` run on the base install."""
