"""REST, gRPC, batching, the cache and the web page."""
