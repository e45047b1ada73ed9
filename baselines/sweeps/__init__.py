"""Many runs from one definition, on this machine or on a cluster."""
