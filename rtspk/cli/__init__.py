"""Thin commands: parse, call the library, print. Each imports what it needs when it runs, to start quickly."""
