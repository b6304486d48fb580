"""Federated training between real sites. Only `flower` and `launch` know of the transport."""
