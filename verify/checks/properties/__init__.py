"""Questions about one network's behaviour."""
