"""Power allocation on interfering links: classical searches, WMMSE and a graph network."""
