"""The command line, the REST service and the local servers behind them."""
