"""One draw of a forecast: its decision, its numbers, and what is published of many."""

from pydantic import BaseModel, Field


class Outlook(BaseModel):
    demand: float = Field(ge=-100, description="The change in demand, in percent.")
    price: float = Field(ge=-100, description="The change in price, in percent.")


def direction(draw: Outlook) -> str:
    return "up" if draw.demand > 0 else "down" if draw.demand < 0 else "nowhere"


def changes(draw: Outlook) -> dict[str, float]:
    return {"demand": draw.demand, "price": draw.price}


def summary(outlook_ensemble: dict) -> dict:
    return {"direction": outlook_ensemble["decision"], **outlook_ensemble["location"]}
