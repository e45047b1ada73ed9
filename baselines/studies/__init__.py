"""The studies behind `netcomm reproduce`. Each is a sweep definition, and a function that reports on it."""
