"""What posts say: their words in any script, and the terms that set some posts apart."""
