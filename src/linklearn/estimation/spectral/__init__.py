"""The parts of `learned-lmmse`: a dictionary, a network that predicts the prior, and the solve."""
