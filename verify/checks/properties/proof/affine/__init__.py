"""Networks as affine forms over a box: bounds on a whole question, for the search and for replay."""
