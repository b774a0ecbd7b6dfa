from cfaas_compute.events.detection import Candidate, detect_events
from cfaas_compute.events.linking import Trigger, find_trigger, group_candidates
from cfaas_compute.events.shapes import Kind, Shape
