"""A cache of the graph as time-sorted arrays, since Bolt is too slow to ask per prediction."""
