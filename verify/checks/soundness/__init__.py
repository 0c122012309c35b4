"""Does a classifier that reasons from the extracted base imply the network?"""
