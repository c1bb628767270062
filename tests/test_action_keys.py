"""Actions as they are written, read and worded."""

from dataclasses import replace

import jsonschema
import pytest
import yaml

import shred_studio as shred
from shred_sim.errors import InputError
from shred_sim.scenario.actions.wording import worded
from shred_sim.scenario.reader import parse_scenario, read_scenario
from shred_sim.scenario.schema import scenario_schema
from shred_sim.scenario.writer import dump_scenario

HEAD = """\
version: 2
name: Actions
map: builtin:crossroads
regions:
  - {name: zone, count: 0, polygon: [[0, 0], [9, 0], [9, 9]]}
agents:
  - {name: car, position: [-30, -1.65]}
  - name: cutter
    position: [-50, -1.65]
    controller: script
    actions:
"""
WORDED = {
    "{when: {gap_m: 20, to: car}, lane_change: {side: right, seconds: 2.5}}": (
        "when the gap to car falls to 20 m: change lane right in 2.5 s"
    ),
    "{when: {after_s: 1}, speed: {to_mps: 0, rate_mps2: 6}}": "1 s after that: stop at 6 m/s²",
    "{when: {time_s: 9}, controller: policy}": "at 9 s: hand over to the policy",
    "{when: {enters: zone, who: car}, speed: 4}": "when car enters zone: change speed to 4 m/s",
    "{when: {light: green}, path: [[1, 2], [3, 4, 5]]}": "when its light shows green: follow a path to (3, 4)",
    "{meet: {point: [0, 0], with: car, impact_percent: 25}}": "at once: meet car at (0, 0), 25% across its front",
    "{when: {ttc_s: 2, to: car}, goal: {region: zone}}": "when the time to collision with car falls to 2 s: go to zone",
    "{ranges: {time_gap_s: [1, 2]}}": "at once: set time_gap_s to 1–2",
}


def document(*actions):
    return (HEAD + "".join(f"      - {action}\n" for action in actions)).encode()


def test_actions_are_worded_written_and_in_the_schema(tmp_path):
    scenario = parse_scenario(document(*WORDED), tmp_path)
    assert [worded(action) for action in scenario.agents[1].actions] == list(WORDED.values())
    written = dump_scenario(scenario, tmp_path)
    assert parse_scenario(written, tmp_path) == scenario
    assert f"      - {next(iter(WORDED))}\n".encode() in written
    for content in (written, document(*WORDED)):
        jsonschema.validate(yaml.safe_load(content), scenario_schema())


def test_python_takes_the_same_keys(tmp_path):
    scenario = parse_scenario(document(*WORDED), tmp_path)
    actions = [yaml.safe_load(action) for action in WORDED]
    keys = {"name": "cutter", "position": (-50, -1.65), "controller": "script", "actions": actions}
    assert shred.add_agent(scenario, **keys) == scenario


def test_an_edit_keeps_the_other_actions_lines(tmp_path):
    original = document("{speed: 4}  # slow", "{speed: 5}", "{lane_change: LEFT}  # and over")
    scenario = parse_scenario(original, tmp_path)
    car, cutter = scenario.agents
    edited = replace(scenario, agents=(car, replace(cutter, actions=cutter.actions[::2])))
    assert dump_scenario(edited, tmp_path, original) == original.replace(b"      - {speed: 5}\n", b"")


def test_renaming_reaches_every_name(tmp_path):
    actions = parse_scenario(document(*WORDED), tmp_path).agents[1].actions
    renamed = [action.renamed("car", "van").renamed("zone", "yard") for action in actions]
    assert {name for action in renamed for name in (*action.others(), *action.areas())} == {"van", "yard"}


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("{when: {gap_m: 5, to: cra}, speed: 1}", "unknown agent 'cra'; did you mean 'car'"),
        ("{when: {enters: zon}, speed: 1}", "unknown region 'zon'; did you mean 'zone'"),
        ("{when: {gap_m: 5}, speed: 1}", "gap_m needs 'to'"),
        ("{when: {time_s: 5, after_s: 1}, speed: 1}", "exactly one of"),
        ("{when: {time_s: 5}}", "needs one of"),
        ("{speed: 1, lane_change: left}", "does one thing"),
        ("{speed: {rate_mps2: 2}}", "needs 'to_mps'"),
        ("{speed: {to_mps: 0, rate_mps2: 0}}", "rate_mps2 must lie between"),
        ("{lane_change: up}", "unknown side"),
        ("{path: [[1, 2, 3, 4]]}", r"expected \[x, y\] or"),
        ("{meet: {point: [1, 2]}}", "needs 'with'"),
        ("{controller: log}", "unknown controller"),
        ("{ranges: {length_m: 4}}", "fixed at the start"),
    ],
)
def test_mistakes_name_their_file_line_and_cause(tmp_path, action, cause):
    (tmp_path / "bad.yaml").write_bytes(document("{speed: 1}", action))
    with pytest.raises(InputError, match=f"bad.yaml: line 13: .*{cause}"):
        read_scenario(tmp_path / "bad.yaml")
