"""Federated training of channel estimators: simulated, and deployed on Flower."""
