"""The parts of PyTorch Geometric models: subgraphs, sampling, encoding and layers."""
