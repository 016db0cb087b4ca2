from mcp.server import MCPServer

MINUTES = {("Skarra", "Holm"): 35, ("Holm", "Tind"): 50, ("Tind", "Skarra"): 70}

server = MCPServer("ferries", log_level="CRITICAL")


@server.tool()
def destinations(port: str) -> list[str]:
    """The ports to which a ferry sails from this one."""
    return [end for start, end in MINUTES if start == port]


@server.tool()
def crossing_time(start: str, end: str) -> str:
    """How long the direct ferry takes."""
    minutes = MINUTES.get((start, end))
    return f"{minutes} minutes" if minutes else "No ferry sails that way."


if __name__ == "__main__":
    server.run()
