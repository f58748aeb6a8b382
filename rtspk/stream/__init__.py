"""From samples to events: who is speaking, as they speak."""
