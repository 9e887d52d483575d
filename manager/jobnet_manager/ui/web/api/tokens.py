"""Named tokens."""

from fastapi import APIRouter, Depends
from msgspec import Struct
from pydantic import Field

from jobnet.client.tokens import Tokens, TokenStatus
from jobnet_manager.ui.web.api.common import Body, CallersClient, Json, Outcome, answers, require_the_token

router = APIRouter(prefix="/api", tags=["tokens"])


class TokenWanted(Body):
    name: str
    role: str = Field(description="viewer, operator, deployer or admin.")
    projects: list[str] | None = Field(None, description="Default: all of them.")
    expires: str | None = Field(None, description="A duration, such as 90d. Default: never.")


class NewToken(Struct):
    name: str
    token: str


@router.get("/tokens", **answers(list[TokenStatus]))
def tokens(client: CallersClient) -> Json:
    return Json(Tokens(client).all())


@router.post("/tokens", dependencies=[Depends(require_the_token)], **answers(NewToken))
def add_token(client: CallersClient, body: TokenWanted) -> Json:
    """Make a token. This answer is the only place that has it."""
    return Json(NewToken(body.name, Tokens(client).add(**body.model_dump())))


@router.delete("/tokens/{name}", **answers(Outcome))
def remove_token(client: CallersClient, name: str) -> Json:
    """Its sessions end at once."""
    Tokens(client).remove(name)
    return Json(Outcome(f"Removed the token {name}."))
