"""Turns a grid of cells from any format into rows with named columns."""
