"""The manual's examples run as they are printed, its links lead somewhere, and its API is whole."""

import ast
import inspect
import re
import shlex
import shutil
from argparse import ArgumentParser
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name

import pytest
from hydra import compose
from hydra.core.override_parser.overrides_parser import OverridesParser

import kinesica
from kinesica.cli import main
from kinesica.commands.composition import Composer
from kinesica.commands.conf import CONF
from kinesica.commands.manual import COMMANDS
from kinesica.commands.overrides import as_override
from kinesica.gesture.data.audio import read_audio

REPOSITORY = Path(__file__).parents[1]
PAGES = [
    REPOSITORY / "README.md",
    REPOSITORY / "CHANGELOG.md",
    *sorted(REPOSITORY.glob("docs/*.md")),
]
API = REPOSITORY / "docs" / "api.md"
WALK_THROUGHS = [REPOSITORY / "docs" / f"your-{job}.md" for job in ("site", "character")]
STORED = REPOSITORY / "tests" / "stored" / "0.1.0"

each_page = partial(pytest.mark.parametrize, "page", ids=lambda page: page.name)


def blocks(page):
    """The language and the text of each block of code."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def examples(page):
    return [code for language, code in blocks(page) if language == "python"]


def command_lines(script):
    """The arguments of each kinesica command in a shell script."""
    calls = re.findall(r"(?:^|[|&] )kinesica ([^&\n]*)", script.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(call, comments=True) for call in calls]


def commands(page):
    scripts = [code for language, code in blocks(page) if language in ("", "sh", "bash")]
    return command_lines("".join(scripts))


def briefly(training=kinesica.MixtureTraining, **settings):
    return training(**settings | {"steps": 20})


@each_page([page for page in PAGES if examples(page) and page not in WALK_THROUGHS])
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    brief = partial(kinesica.Recipe, batches=2)  # the default would train for a minute
    for name in ("kinesica.Recipe", "kinesica.gesture.training.fit.Recipe"):
        monkeypatch.setattr(name, brief)
    monkeypatch.setattr("kinesica.MixtureTraining", briefly)
    kinesica.simulate_crowd(30).to_frame().to_csv("tracks.csv", index=False)
    for folder in ("RUN", "outputs/speaker"):
        shutil.copytree(STORED / "runs" / "lively", folder)
    read_audio(STORED / "speech.flac").save("speech/talk.wav")
    shutil.copy("speech/talk.wav", "speech.wav")
    names = {}
    for example in examples(page):
        exec(example, names)


@each_page(WALK_THROUGHS)
def test_a_walk_through_runs_in_an_empty_folder(page, tmp_path, monkeypatch):
    """It stops at the first command that trains or serves, and makes less synthetic data."""
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code.replace("people=250", "people=30").replace("takes=8", "takes=0"), names)
            assert "plan" not in names or names["plan"].arrived
        for line in command_lines(code):
            if line[0] not in ("forecast", "evaluate", "animate"):
                return
            assert main(line) == 0, line


def parsed(name, arguments):
    parser = ArgumentParser(name)
    COMMANDS[name].add_arguments(parser)
    return parser.parse_intermixed_args(arguments)


def check_settings(name, calls):
    """Composing is slow, so calls that choose the same options pool their other settings."""
    composer, pooled = Composer(name, parsed(name, [])), defaultdict(dict)
    parser, options_of = OverridesParser.create(), cache(composer.loader.get_group_options)
    for call in calls:
        choices, settings, sweeping = [], {}, getattr(call, "multirun", False)
        for typed in call.overrides:
            override = parser.parse_override(as_override(typed, composer.groups, sweeping))
            key, values = override.get_key_element(), [override.input_line.partition("=")[2]]
            if override.is_sweep_override():
                assert sweeping, typed
                values = list(override.sweep_string_iterator())
            if key in composer.groups:
                assert set(values) <= set(options_of(key)), typed
                choices.append(f"{key}={values[0]}")
            else:
                settings[key] = f"{key}={values[0]}"
        general = all(key == "seed" or key.startswith("hydra") for key in settings)
        pooled[() if general else tuple(sorted(choices))] |= settings
    for choices, settings in pooled.items():
        compose(composer.name, [*choices, *settings.values()])


@pytest.mark.parametrize("name", sorted({line[0] for page in PAGES for line in commands(page)}))
def test_the_manuals_commands_have_valid_settings(name):
    lines = [line for page in PAGES for line in commands(page) if line[0] == name]
    calls = [parsed(name, line[1:]) for line in lines]
    if name == "download":
        assert all((CONF / name / f"{call.name}.yaml").exists() for call in calls)
    elif name != "compare":
        check_settings(name, [call for call in calls if not call.config_dir])  # the reader's own


@each_page(PAGES)
def test_a_pages_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], file


def test_the_readme_links_to_every_page():
    linked = re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text())
    assert set(linked) == {page.name for page in REPOSITORY.glob("docs/*.md")}


def api_entries():
    """Each name that begins a row of the API page, with the arguments that the row shows."""
    return dict(re.findall(r"^\| `([\w.]+)(?:\((.*?)\))?` \|", API.read_text(), re.MULTILINE))


def test_the_api_page_has_every_public_name_and_every_import_of_the_manual():
    entries = api_entries()
    assert {name for name in entries if "." not in name} == set(kinesica.__all__)
    listed = {*entries, *re.findall(r"`kinesica\.([\w.]+)`", API.read_text())}
    for node in ast.walk(ast.parse("".join(code for page in PAGES for code in examples(page)))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("kinesica."):
            module = node.module.removeprefix("kinesica.")
            assert {f"{module}.{alias.name}" for alias in node.names} <= listed


def test_the_api_pages_names_arguments_and_defaults_are_the_codes():
    for path in re.findall(r"`(kinesica\.[\w.]+)`", API.read_text()):
        resolve_name(path)
    for name, arguments in api_entries().items():
        found = resolve_name(f"kinesica.{name}")
        for argument, default in re.findall(r"(\w+)(?:=([^,]+))?", arguments):
            parameter = inspect.signature(found).parameters[argument]
            assert not default or parameter.default == ast.literal_eval(default), (name, argument)
