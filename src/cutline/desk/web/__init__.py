"""The review page, its server, and the open desk behind them."""
