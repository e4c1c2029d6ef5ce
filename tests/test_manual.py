"""The manual is true: its examples and commands run, and it names what the product has."""

import re
import runpy
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from quake_bringup import cli
from quake_description.loading import load_rig
from quake_graph import topics

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = sorted((Path(cli.__file__).parent / "commands").glob("[a-z]*.py"))


def commands(text):
    for name, value in re.findall(r'^(\w+)="(.*)"', text, re.M):
        text = text.replace(f"${name}", value)
    return [
        shlex.split(line, comments=True)
        for line in re.findall(r"^ *(?:\./)?quake (.*)", text, re.M)
    ]


def blocks(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_the_examples_run(path, capsys):
    runpy.run_path(str(path))
    said = capsys.readouterr().out
    assert said.count("\n") >= 2 and "fault" not in said.replace("default", "")


def runnable(page):
    emulated = "--hardware emulated" in blocks(page, "sh")
    return pytest.param(page, id=page.stem, marks=[pytest.mark.wall_clock] * emulated)


@pytest.mark.parametrize("page", [runnable(page) for page in PAGES if blocks(page, "sh")])
def test_the_commands_in_sh_blocks_run(page, quake, ros_domain, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    listed = commands(blocks(page, "sh"))
    assert listed
    for words in listed:
        result = quake(*words)
        # `doctor` also times the computer that it runs on, whose speed is no test's to judge.
        failed = re.findall(r"^FAILED +(.+?)  ", result.out, re.M)
        assert result.status == (4 if failed == ["this computer"] else 0), (words, result)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda p: p.stem
)
def test_the_output_in_console_blocks_is_what_is_printed(page, quake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for step in re.split(r"^\$ ", blocks(page, "console"), flags=re.M)[1:]:
        command, *shown = step.splitlines()
        result = quake(*commands(command)[0])
        printed = (result.out + result.err).splitlines()
        assert shown and not [line for line in shown if line not in ("…", "", *printed)], result


def test_the_rig_files_in_yaml_blocks_load(tmp_path):
    rigs = []
    for text in re.findall(
        r"^```yaml\n(.*?)^```", (ROOT / "docs/rig-file.md").read_text(), re.M | re.S
    ):
        (tmp_path / "rig.yaml").write_text(text)
        rigs.append(load_rig(tmp_path / "rig.yaml"))
    assert rigs[0].payload.mass_kg == 65


def test_the_diagram_names_real_topics():
    (group,) = ElementTree.parse(ROOT / "docs/nodes.svg").findall("*[@class='topics']")
    known = {topic.name for topic in vars(topics).values() if isinstance(topic, topics.Topic)}
    known |= {topic.name for topic in topics.IMAGES}
    assert {text.text for text in group} - known == {topics.PLAY_MOTION}


def test_every_command_in_the_prose_exists(capsys):
    prose = "\n".join(page.read_text() for page in PAGES)
    for command, tool in set(re.findall(r"`(?:\./)?quake ([a-z]+)(?: ([a-z][a-z-]*)[ `])?", prose)):
        with pytest.raises(SystemExit) as ended:
            cli.main([command, *filter(None, [tool]), "--help"])
        assert ended.value.code == 0, (command, tool)


def test_commands_that_need_a_rig_or_files_at_least_parse():
    listed = commands("\n".join(blocks(page, "shell") for page in PAGES))
    listed += commands("\n".join(path.read_text() for path in COMMANDS))
    assert len(listed) > 25
    for words in listed:
        assert cli._parser(words[0]).parse_args(words).run


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)


def test_every_topic_command_and_rig_section_is_described():
    manual = "\n".join(page.read_text() for page in PAGES)
    names = [topic.name for topic in vars(topics).values() if isinstance(topic, topics.Topic)]
    names += [*type(load_rig("reference")).model_fields, *type(load_rig("hexapod")).model_fields]
    assert not [name for name in names if f"`{name}`" not in manual]
    assert not [path.stem for path in COMMANDS if f"quake {path.stem}" not in manual]
