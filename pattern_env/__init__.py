"""One agent describes a curve and another redraws it (Schulz, Quiroga and Gershman)."""
