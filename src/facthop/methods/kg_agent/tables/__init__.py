"""Questions about tables: typed columns, the programs that compute over them, and the planner that writes those."""
