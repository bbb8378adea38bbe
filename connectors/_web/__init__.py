"""The review page, and the service of a running resolver."""
