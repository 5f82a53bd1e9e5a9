"""The built-in policy, which drives the loop with small trained models."""
