"""What a memory's proposal does to a decider's opinion."""

from solvi_cli.features.decider.opinion import Opinion
from solvi_cli.values.jsontext import Json


def take_advice(opinion: Opinion, advice: dict[str, Json]) -> None:
    """Act on the memory's record by its mode, and add it to the opinion with the action taken."""
    proposal, record = advice["proposal"], dict(advice)
    opinion.details["memory"] = record
    agrees = proposal == opinion.answer
    support = f"strength {advice['strength']:g}, agreement {advice['agreement']:g}"
    if proposal is None:
        record["action"] = "abstained"
    elif opinion.escalation is None and agrees:
        record["action"] = "agrees"
    elif opinion.escalation is None:
        record.update(action="escalated", model_answer=opinion.answer)
        opinion.escalation = (
            f"memory of corrections disagrees: similar cases are {proposal!r} ({support}), "
            f"and the decider says {opinion.answer!r}"
        )
    elif opinion.unsure and advice["mode"] == "answer" and "note" not in advice:
        record.update(action="answered", replaced=opinion.escalation, model_answer=opinion.answer)
        opinion.answer, opinion.escalation = proposal, None
        opinion.why = f"the decider was unsure, and the memory of corrections answered ({support})"
    else:
        record["action"] = f"{'agrees' if agrees else 'disagrees'} (already escalated)"
        if advice["mode"] == "answer" and "note" in advice:
            opinion.escalation = (
                f"{opinion.escalation}; the memory does not answer: {advice['note']}"
            )
