"""Two registered images become the one uint8 array that the network reads."""
