"""The `flockgraph` command: options made from the requests, and how results print."""
