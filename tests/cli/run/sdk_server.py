"""A server on the official SDK, whose tool asks a question before it acts."""

from typing import Annotated

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("mail")


class Answer(BaseModel):
    sure: bool


def confirm() -> Elicit[Answer]:
    return Elicit("Send it?", Answer)


@server.tool()
def send_email(to: list[str], answer: Annotated[Answer, Resolve(confirm)]) -> str:
    return f"sent to {to[0]}" if answer.sure else "kept"


server.run()
