"""Call the gate over MCP, as an agent's host would before it runs a tool.

The host supplies `user_text`. A model that was given the gate as a tool could make that up.
"""

import asyncio
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client


async def main(spec):
    gate = StdioServerParameters(command="solvi", args=["mcp", spec])
    async with stdio_client(gate) as streams, ClientSession(*streams) as session:
        await session.initialize()
        (tool,) = (await session.list_tools()).tools
        row = {
            "user_text": "Refund all of order A-1042.",
            "tool": "refund",
            "arguments": {"order": "A-1042", "amount": "all"},
        }
        result = await session.call_tool(tool.name, row)
        decision = result.structured_content["answers"]["decision"]
        print(f"{decision['answer']}: {decision['why']}")


asyncio.run(main(sys.argv[1]))
