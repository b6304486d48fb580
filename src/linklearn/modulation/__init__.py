"""Constellations and short block codes: classical, optimised and learned."""
