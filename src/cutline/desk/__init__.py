"""The review page's server. It calls `api`, and nothing below but `support`."""
