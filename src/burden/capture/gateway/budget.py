"""What replies cost, and when a run has spent enough."""

import re
import threading
from contextlib import suppress

from burden.capture.wire.model import Reply

# Their weights are not published, so any endpoint that serves one pays its maker.
_HOSTED_ONLY = re.compile(r"claude|gemini|grok|gpt-(?!oss)|^o\d")


def price(reply: Reply, url: str) -> float | None:
    """In US dollars, from the price list that genai-prices ships. None is unpriced."""
    if not (reply.usage and _tokens(reply) and reply.model):
        return None
    import genai_prices

    # Anthropic's word for it is `speed`.
    tier = dict.fromkeys(("service_tier", "speed"), reply.tier)
    # The endpoint's own price if it is a known seller, else the maker's, unless anyone can run the model.
    for seller in (url, None):
        with suppress(LookupError, ValueError):
            usage = genai_prices.Usage(
                input_tokens=reply.usage.input,
                output_tokens=reply.usage.output,
                cache_read_tokens=reply.usage.cached,
                cache_write_tokens=reply.usage.cache_written,
                cache_write_1h_tokens=reply.cached_for_an_hour,
            )
            bill = genai_prices.calc_price(usage, reply.model, provider_api_url=seller, price_context=tier)
            if seller or _HOSTED_ONLY.search(bill.model.id):
                return float(bill.total_price)
    return None


def _tokens(reply: Reply) -> int:
    """0 is unknown: a server that does not count may send zeros, and no request is that short."""
    return reply.usage.input + reply.usage.output if reply.usage else 0


class Budget:
    """Shared by all trials of a run. Requests that are under way when it runs out still finish."""

    def __init__(self, max_cost: float | None = None, max_tokens: int | None = None) -> None:
        self.max_cost = max_cost
        self.max_tokens = max_tokens
        self.cost = 0.0
        """Of the replies that have a price."""
        self.tokens = 0
        self.unpriced = 0
        """How many replies `cost` leaves out."""
        self._unenforceable: str | None = None
        self._lock = threading.Lock()

    def spend(self, reply: Reply, cost: float | None) -> str | None:
        """Count a reply. If that makes a limit impossible to hold, say why."""
        with self._lock:
            self.tokens += _tokens(reply)
            self.cost += cost or 0.0
            self.unpriced += cost is None
            reason = self._why_unenforceable(reply, cost)
            self._unenforceable = self._unenforceable or reason
            return reason

    def why_spent(self) -> str | None:
        with self._lock:
            if self.max_cost is not None and self.cost >= self.max_cost:
                return f"--max-cost {self.max_cost:g} is spent (${self.cost:.4f}). Raise it to go on."
            if self.max_tokens is not None and self.tokens >= self.max_tokens:
                return f"--max-tokens {self.max_tokens} is spent ({self.tokens:,} used). Raise it to go on."
            return self._unenforceable

    def _why_unenforceable(self, reply: Reply, cost: float | None) -> str | None:
        if not _tokens(reply) and (self.max_cost is not None or self.max_tokens is not None):
            flag = "--max-tokens" if self.max_cost is None else "--max-cost"
            return f"The endpoint reports no token use, so {flag} cannot be held. Run without it."
        if cost is None and self.max_cost is not None:
            model = reply.model or "a model that the endpoint does not name"
            return (
                f"There is no price for {model} at this endpoint, so --max-cost cannot be held. Use "
                "--max-tokens instead, name another --model or, if this one is new, upgrade the "
                "genai-prices package."
            )
        return None
