"""The product's claims on seeded random networks, as pytest and sweeps run them."""
