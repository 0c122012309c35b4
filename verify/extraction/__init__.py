"""Networks to belief bases."""
