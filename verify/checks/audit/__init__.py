"""The claims of the belief-base paper, checked on one network without trusting the extractor."""
