import sys

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from benchlock import Tool, ToolError

# A solver starts in a folder that holds its frozen files.
SERVER = StdioServerParameters(command=sys.executable, args=["server.py"])


def solve(scenario, context):
    # The client is asynchronous, and the portal lets plain functions wait for it.
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(SERVER)) as client,
    ):

        def offer(tool):
            def run(**arguments):
                result = portal.call(client.call_tool, tool.name, arguments)
                text = "\n".join(part.text for part in result.content if part.type == "text")
                if result.is_error:
                    raise ToolError(text)
                return text

            return Tool(tool.name, tool.description or "", tool.input_schema, run)

        tools = [offer(tool) for tool in portal.call(client.list_tools).tools]
        return context.opening + context.act(context.opening, tools)
