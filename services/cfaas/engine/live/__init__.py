"""Rows that arrive after a fit: answers that include them, and events in them."""

from cfaas.engine.live.describing import causes_of, event_of
from cfaas.engine.live.extending import extend_model
from cfaas.engine.live.watching import Sighting, Watch

__all__ = ["Sighting", "Watch", "causes_of", "event_of", "extend_model"]
