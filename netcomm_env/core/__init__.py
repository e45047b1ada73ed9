"""The tools that games and the platform are built from: options, random streams, arrays, spaces and figures."""
