"""Access by door and phone, under one set of rules. docs/security.md says what they stop."""
