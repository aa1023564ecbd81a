"""A request to a reply: transports, limits, retries and prices. Knows nothing of traces."""
