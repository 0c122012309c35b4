"""The commands that show, run, replay and encode."""
