"""The REST service. A module here that declares routes is found by `factory`."""
