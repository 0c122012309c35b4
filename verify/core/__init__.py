"""What every question shares: verdicts, problems, commands, evidence files, deadlines, graphs and workers."""
