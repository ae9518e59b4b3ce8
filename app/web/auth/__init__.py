"""Who a caller is, and whether their request may go on."""
