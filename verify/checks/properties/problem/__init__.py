"""What can be claimed of networks, and the cases in which such a claim fails."""
