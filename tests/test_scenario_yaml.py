from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from conftest import ROOT
from shred_sim.errors import InputError
from shred_sim.scenario.model import Goal
from shred_sim.scenario.parameters import Range
from shred_sim.scenario.reader import parse_scenario, read_scenario
from shred_sim.scenario.writer import dump_scenario, save_scenario
from shred_studio.editor import edits

CLEAN = """\
# Top comment
version: 2
name: School crossing
map: builtin:crossroads       # or any scene file
start: spawn
regions:
  - name: school gate
    type: pedestrian
    count: [6, 12]              # or one number
    polygon: [[-14, 9], [-6, 9], [-6, 12], [-14, 12]]
    goal: {point: [-10, -11]}   # across the road
    ranges: {speed_limit_mps: [1.5, 2.0]}
agents:
  - {name: turning car, position: [-40, -1.6], heading_deg: 0, speed_mps: 8.5, goal: {point: [-1.6, -35]}}
# About ranges
ranges:
  vehicle: {throttle: [0.8, 1.2], comfort_weight: 0.001}
"""


def parse(text, encoding="utf-8"):
    return parse_scenario(text.encode(encoding), Path())


def test_the_core_of_the_format():
    scenario = parse(CLEAN)
    region, car = scenario.members
    assert (region.count, region.area.area, region.goal) == ((6, 12), 24, Goal.at(-10, -11))
    assert (car.position, car.speed_mps) == ((-40, -1.6), 8.5) and scenario.ranges[car.type]["comfort_weight"] == Range(
        0.001, 0.001
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [("\n", "\r\n"), ("\n", "\n\n"), ("# Top", "\ufeff# Top"), ("0.001", "1e-3"), ("0.001", "1E-03"),
    ("8.5", '"8,5"'), ("8.5", "+8.50"),
     ("type: pedestrian", "Type: Pedestrian"), ("heading_deg", "Heading deg"), ("start: spawn", "START: Spawn"),
     ("[6, 12]", "[6.0, '12']")],
)  # fmt: skip
def test_other_spellings_mean_the_same(old, new):
    assert parse(CLEAN.replace(old, new)) == parse(CLEAN)


def test_utf16_reads_and_saves_with_its_comments():
    assert parse(CLEAN, "utf-16") == parse(CLEAN)
    assert b"# across the road" in dump_scenario(replace(parse(CLEAN), seed=3), Path(), CLEAN.encode("utf-16"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("count:", "cuont:", r"line 9: regions\[0\]: unknown key 'cuont'; did you mean 'count'"),
        ("throttle", "throtle", "line 17: ranges.vehicle: .*did you mean 'throttle'"),
        ("[1.5, 2.0]", "[2.0, 1.5]", "line 12: .*speed_limit_mps: .*lower first"),
        ("[1.5, 2.0]", "[1,5, 2,0]", "write decimals with a point"),
        ("[0.8, 1.2]", "[0.8, 12]", "between 0.1 and 3"),
        ("8.5", ".nan", "line 14: .*finite"),
        ("8.5", "'1,234'", "decimal comma or a thousands separator"),
        ("8.5", "yes", "expected a number"),
        ("[6, 12]", "2.5", "whole number"),
        ("[6, 12]", "99999", "4096"),
        ("[-6, 9], [-6, 12]", "[-6, 12], [-6, 9]", "line 10: .*crosses itself"),
        ("start: spawn", "start: spawn\nstart: log", "line 6: .*duplicate key"),
        ("start: spawn", "start: spawn\nStart: log", "line 6: .*twice"),
        ("version: 2", "version: 3\nweather: rain", "newer"),
        ("map: builtin:crossroads", "", "needs a 'map'"),
        ("{point: [-10, -11]}", "{region: school gat}", "did you mean 'school gate'"),
        ("turning car", "school gate", "two regions, agents or flows"),
        ("    type: pedestrian", "\ttype: pedestrian", "line 8: .*tab"),
        ("start: spawn", "seed: &a [*a]", "names no finished value"),
        ("start: spawn", "seed: " + "[" * 500 + "]" * 500, "nested deeper"),
        ("School crossing", "2027-13-45", "cannot read a value"),
    ],
)
def test_a_mistake_is_named_with_its_place(old, new, message):
    with pytest.raises(InputError, match=message):
        parse(CLEAN.replace(old, new))


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    (tmp_path / "big.yaml").write_text("#" * 3_000_000)
    with pytest.raises(InputError, match=r"big\.yaml: larger than the 2 MB limit"):
        read_scenario(tmp_path / "big.yaml")


@pytest.mark.parametrize("path", sorted((ROOT / "scenarios").glob("*.yaml")), ids=lambda path: path.stem)
def test_saving_an_unchanged_example_changes_nothing(path):
    assert dump_scenario(read_scenario(path), path.parent, path.read_bytes()) == path.read_bytes()


def test_an_edit_changes_its_own_line_alone():
    scenario = parse(CLEAN)
    changed = edits.put(scenario, replace(scenario.regions[0], count=(7, 13)))
    assert dump_scenario(changed, Path(), CLEAN.encode()).decode() == CLEAN.replace("[6, 12]", "[7, 13]")


def test_comments_outlive_the_entries_beside_them():
    text = dump_scenario(edits.delete(parse(CLEAN), "turning car"), Path(), CLEAN.encode()).decode()
    assert "turning car" not in text and text.count("#") == CLEAN.count("#")


def test_save_as_keeps_finding_the_map(tmp_path):
    original = b"map: maps\\town one.json  # relative\n"
    scenario = parse_scenario(original, tmp_path)
    save_scenario(scenario, tmp_path / "deep/er/copy.yaml", original)
    assert read_scenario(tmp_path / "deep/er/copy.yaml").map.source == str(tmp_path / "maps/town one.json")
    assert "map: ../../maps/town one.json" in (tmp_path / "deep/er/copy.yaml").read_text()


ANCHORS = """\
version: 2
map: builtin:crossroads
agents:
  - &first {name: a, position: [-40, -1.6], ranges: &slow {speed_limit_mps: 5}}  # slow
  - {name: b, position: [-60, -1.6], ranges: *slow}
  - {<<: *first, name: c, position: [-80, -1.6]}
"""


def test_aliases_merges_and_what_pyyaml_writes_for_a_shared_dict_are_read():
    slow = {"speed_limit_mps": 5}
    agents = [{"name": n, "position": [x, -1.6], "ranges": slow} for n, x in zip("abc", (-40, -60, -80), strict=True)]
    dumped = yaml.safe_dump({"map": "builtin:crossroads", "agents": agents})
    assert "*id001" in dumped and parse(dumped) == parse(ANCHORS)
    assert [agent.ranges for agent in parse(ANCHORS).agents] == [{"speed_limit_mps": Range(5, 5)}] * 3


@pytest.mark.parametrize("name", "abc")
@pytest.mark.parametrize("values", [Range(7, 7), None])
def test_an_edit_to_an_aliased_value_changes_that_one_alone(name, values):
    scenario = parse(ANCHORS)
    edited = edits.set_range(scenario, edits.find(scenario, name), "speed_limit_mps", values)
    text = dump_scenario(edited, Path(), ANCHORS.encode()).decode()
    assert parse(text) == edited and "# slow" in text


def test_what_aliases_expand_to_is_limited():
    wide = "a0: &a0 [1, 1]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(9))
    deep = "a0: &a0 [1]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}]\n" for k in range(20))
    for text, cause in ((wide, "limit of 60000 values"), (deep, "nested deeper")):
        with pytest.raises(InputError, match=cause):
            parse(text)
