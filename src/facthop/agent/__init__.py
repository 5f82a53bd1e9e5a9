"""KG-Agent's toolbox: programs of tool calls, the graphs that they run on, and their making from annotated queries."""
