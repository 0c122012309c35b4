"""Rows of inputs, from CSV files or from memory."""

from verify.formats.rows.values import Rows, rows_in_memory

__all__ = ["Rows", "rows_in_memory"]
