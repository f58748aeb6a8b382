"""A speech-to-text proxy for Home Assistant, which says who gave each command."""
