"""Orders, prices and press tickets for a copy shop."""
