"""Models that live in a framework. Its library is never imported: the user has done that."""
