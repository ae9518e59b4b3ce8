"""Side-by-side timings and model scores; `make bench` runs them all."""
