"""What any page shows of study files, commands and Python is true of the product, and its links lead somewhere."""

import ast
import re
import runpy
import tomllib
from functools import reduce
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from pydantic import ValidationError
from typer.main import get_command

from iuq_pipeline.cli import app
from iuq_pipeline.cli.options import overrides_of
from iuq_pipeline.study.load import KINDS, study_of
from iuq_pipeline.study.rivals import split_rivals
from iuq_pipeline.study.section import Section
from tests.docs.manual import PAGES, ROOT, anchors, blocks, code_spans, links, words_of


def written_in(language):
    return [pytest.param(block, id=block.place) for block in blocks(*PAGES) if block.language == language]


def faults_in(table, values):
    """What is wrong with a part of a table, whatever the rest of it may be."""
    try:
        table.model_validate(values)
    except ValidationError as error:
        faults = (each for each in error.errors() if each["type"] != "missing" and each["input"] != {})
        return [f"{fault['loc']}: {fault['msg']}" for fault in faults]
    return []


def tables_below(table):
    return [each for inner in table.__subclasses__() for each in (inner, *tables_below(inner))]


def fragment_faults(text):
    """The faults of a fragment in the table that suits it best. One that opens with a header starts from the top."""
    values, from_top = tomllib.loads(text), re.match(r"(\s*#.*\n)*\s*\[", text)
    return best_faults(values, KINDS.values() if from_top else tables_below(Section))


def best_faults(values, tables):
    if "rivals" in values:
        studies = split_rivals(values | {"rivals": {"a_second_rival": {}} | values["rivals"]})
        return [fault for name in values["rivals"] for fault in faults_in(KINDS["calibration"], studies[name])]
    return min((faults_in(table, values) for table in tables), key=len)


def command_fault(words, whole=True):
    """Why the command line refuses what follows `iuq`. A mention in a sentence need not be `whole`."""
    commands = get_command(app).commands
    name, *arguments = words
    if name not in commands:
        return None if name == "--help" else f"no command `{name}`"
    try:
        commands[name].make_context(name, [word for word in arguments if word != "--help"])
    except Exception as error:
        if whole or type(error).__name__ != "MissingParameter":
            return repr(error)
    for key, value in overrides_of([word for flag, word in pairwise(arguments) if flag == "--set"]).items():
        values = reduce(lambda inner, table: {table: inner}, reversed(key.split(".")), value)
        if key != "KEY" and (faults := best_faults(values, KINDS.values())):
            return faults[0]
    return None


@pytest.mark.parametrize("block", written_in("toml"))
def test_toml_is_a_study_or_a_part_of_one(block, tmp_path):
    values = tomllib.loads(block.text)
    if "name" in values and values.keys() & {"data", "models", "evidence"}:
        study_of(values, tmp_path / "study.toml")
    else:
        assert fragment_faults(block.text) == []


@pytest.mark.parametrize("page", PAGES)
def test_commands_parse(page):
    faults = {}
    for words in (words for block in blocks(page) for words in block.commands):
        if words[0] in ("iuq", "docker") and "iuq" in words[:-1]:
            last = max(at for at, word in enumerate(words[:-1]) if word == "iuq")
            if words[0] == "iuq" or words[last + 1].isalpha():
                faults[" ".join(words)] = command_fault(words[last + 1 :])
    for span in code_spans(page):
        if span.startswith("iuq "):
            faults[span] = command_fault(words_of(span)[1:], whole=False)
    assert {line: fault for line, fault in faults.items() if fault} == {}


@pytest.mark.parametrize(
    "line", ["calibrate a.toml", "run", "run a.toml --output b", "run a.toml --set simulator.run=500"]
)
def test_a_wrong_command_would_be_noticed(line):
    assert command_fault(line.split())


@pytest.mark.parametrize("text", ["[simulator]\nrun = 500", "confidence = 95", "[rivals.a.simulator]\npyton = 'a:b'"])
def test_a_wrong_fragment_would_be_noticed(text):
    assert fragment_faults(text)


@pytest.mark.parametrize("block", written_in("python"))
def test_python_imports_what_it_names(block):
    statements = ast.parse(block.text, block.place).body
    imports = [each for each in statements if isinstance(each, ast.Import | ast.ImportFrom)]
    exec(compile(ast.Module(imports, []), block.place, "exec"), {})


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    broken = []
    for link in links(page):
        url = urlsplit(unquote(link))
        target = ((ROOT / page).parent / url.path).resolve() if url.path else ROOT / page
        if not url.scheme and (not target.exists() or (url.fragment and url.fragment not in anchors(target))):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {urlsplit(link).path for link in links("README.md")}
    assert [page for page in PAGES if page.startswith("docs/") and page not in listed] == []


def test_the_study_file_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "study_file_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run: python docs/study_file_reference.py"


def test_every_benchmark_has_its_table_once():
    names = re.findall(r'^    "(\w+)": ', (ROOT / "benchmarks" / "__main__.py").read_text(), re.MULTILINE)
    sections = re.findall(r"<!-- (\w+) -->(.*?)<!-- end -->", (ROOT / "docs" / "benchmarks.md").read_text(), re.DOTALL)
    assert sorted(name for name, _ in sections) == sorted(names)
    for name, text in sections:
        tables = text.strip().split("\n\n")
        assert all(table.startswith("|") for table in tables) and len(set(tables)) == len(tables), name
