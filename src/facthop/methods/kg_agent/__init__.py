"""KG-Agent: a planner answers by a program of tool calls over a graph or a table."""
