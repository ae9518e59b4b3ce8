"""What models and analyses write back onto the graph."""
