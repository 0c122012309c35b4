"""A claim over sizes and seeds, in processes with limits on time and memory."""
