"""The JSON Schema of scenario YAML, in its usual spelling. The reader is more lenient about case and numbers."""

from shred_sim.scenario.forms import RANGES_DEFINITION
from shred_sim.scenario.keys import Schema, key_schemas, mapping_schema
from shred_sim.scenario.model import Scenario
from shred_sim.scenario.reader import VERSION


def scenario_schema() -> Schema:
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Shred Studio scenario"}
    keys = {"version": {"type": "integer", "minimum": 1, "maximum": VERSION}} | key_schemas(Scenario)
    return header | mapping_schema(keys, "map") | {"definitions": {"ranges": RANGES_DEFINITION}}
