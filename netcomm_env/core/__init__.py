"""What both games are built from. Nothing here knows the rules of either."""
