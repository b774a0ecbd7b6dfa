"""Who gains: expected effects for each row or group, and rules that assign a lever's options.

page = score(EffectsPlan.read(asked, resolve), should_stop)
policy = find_policy(PolicyPlan.read(asked, resolve), should_stop)
"""

from cfaas.engine.targeting.effects import Scores, score
from cfaas.engine.targeting.items import EffectsPlan
from cfaas.engine.targeting.new_rows import wanted_columns
from cfaas.engine.targeting.options import PolicyPlan
from cfaas.engine.targeting.policies import find_policy

__all__ = ["EffectsPlan", "PolicyPlan", "Scores", "find_policy", "score", "wanted_columns"]
