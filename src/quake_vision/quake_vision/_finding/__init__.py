"""Finding cables in one picture, whatever is behind them."""
