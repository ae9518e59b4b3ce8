"""What is said: terms over time, and topics."""
