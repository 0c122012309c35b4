"""Claims over sizes and seeds: jobs, executors, results and plots."""
