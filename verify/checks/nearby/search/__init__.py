"""Whatever finds a witness or a certificate."""
