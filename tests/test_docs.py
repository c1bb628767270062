import re
import shlex
from pathlib import Path

import pytest
import typer.main

from shred_sim.scenario.sources import open_scenario
from shred_studio.cli import app
from tools import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_page_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_documented_commands_parse():
    lines = [line for page in PAGES for line in re.findall(r"^shred-studio (.+)", page.read_text("utf-8"), re.M)]
    assert len(lines) > 20
    for line in lines:
        command, words = typer.main.get_command(app), shlex.split(line.split(" > ")[0], comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0) if words and words[0] in command.commands else "open"]
        command.make_context("shred-studio", words)


def test_the_scenario_in_the_guide_opens(tmp_path):
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/scenarios.md").read_text("utf-8"), re.DOTALL)[1]
    (tmp_path / "guide.yaml").write_text(text, "utf-8")
    assert [member.name for member in open_scenario(tmp_path / "guide.yaml").members] == ["gate", "car", "cone"]
