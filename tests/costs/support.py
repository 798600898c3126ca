from paperclip.costs.metering import record_usage
from paperclip.costs.usage import Usage


def report(caller, cents=None, **body):
    return caller.post("{C}/cost-events", **{"provider": "acme-ai", "model": "m1", "costCents": cents, **body})


def stream(run, micros=None, **usage):
    """As an adapter's watch does. Returns the reason to stop, if any."""
    return record_usage(run.run, [Usage(**{"provider": "acme-ai", "model": "m1", "cost_micros": micros, **usage})])
