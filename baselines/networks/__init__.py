"""Networks that apply the weights of many agents in one call, and what goes into and comes out of them."""
