"""The `facthop train` commands."""
