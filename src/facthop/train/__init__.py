"""Trains the adapters that ship with facthop. Needs the `train` extra."""
