"""What an executable is given: its arguments and the files of its working folder."""

import os
import shutil
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import jinja2.meta
from jinja2.sandbox import SandboxedEnvironment

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_pipeline.simulators.contract import Problem
from iuq_pipeline.simulators.sources import argument_files, listed_files, output_patterns, program


class Template:
    """Text with Jinja's placeholders. All else in it, such as its line ends, stays as it is."""

    def __init__(self, source: str, where: str) -> None:
        self.where = where
        environment = SandboxedEnvironment(
            undefined=jinja2.StrictUndefined,
            keep_trailing_newline=True,
            newline_sequence="\r\n" if "\r\n" in source else "\n",
            comment_start_string="{##",  # `${#name}` is common in scripts
            comment_end_string="##}",
        )
        try:
            self.names = jinja2.meta.find_undeclared_variables(environment.parse(source))
            self._template = environment.from_string(source)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"The simulator's {where}, line {error.lineno}: {error.message}") from None

    def render(self, values: dict[str, Any]) -> str:
        try:
            return self._template.render(values)
        except (jinja2.TemplateError, ArithmeticError, TypeError, ValueError) as error:
            raise InputError(f"The simulator's {self.where} cannot be filled in: {error}.") from None


@cache
def _name_template(text: str) -> Template:
    return Template(text, f"`outputs` (`{text}`)")


def for_run(text: str, run: str) -> str:
    """A file's or a column's name, with `{{ run }}` filled in."""
    number = run.isdecimal() and str(int(run)) == run
    return _name_template(text).render({"run": int(run) if number else run}) if "{{" in text else text


class RunInputs:
    """Prepares the working folder of one call.

    A template sees `time`, the grid, and each input by its name or as `inputs[name]`. For a batch it sees `runs`, a
    list of such mappings, in place of the inputs.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self._settings = problem, problem.settings
        settings = problem.settings
        self._program = program(settings)
        self._copies = self._files_to_copy()
        self._words = [Template(word, "`command`") if "{{" in word else self._found(word) for word in self._arguments]
        self._templates = {
            name: Template(settings.path(source).read_bytes().decode(errors="surrogateescape"), f"template {source}")
            for name, source in settings.templates.items()
        }
        templates = [each for each in (*self._words, *self._templates.values()) if isinstance(each, Template)]
        names = {name for template in templates for name in template.names}
        own = names if settings.batch else names - set(problem.inputs)
        self.uses_grid = "time" in own
        self._times = settings.grid.tolist() if self.uses_grid else []
        every = "runs" if settings.batch else "inputs"
        if settings.batch and (single := sorted(names & set(problem.inputs) - {"time", every})):
            raise InputError(
                f"With `batch`, a template has no `{single[0]}`. Loop over the batch: "
                f"{{% for run in runs %}}{{{{ run.{single[0]} }}}}{{% endfor %}}."
            )
        used: list[object] = [entry for entries in settings.input_files.values() for entry in entries]
        used += [*sorted(names - (own & {"time", every})), *(problem.inputs if every in own else ())]
        problem.require_inputs(used, "`command`, `templates` or `input_files`")

    def prepare(self, folder: Path, rows: Floats) -> list[str]:
        """Fill an empty folder for these rows, and give the command to start in it."""
        runs = [dict(zip(self._problem.inputs, row, strict=True)) for row in rows.tolist()]
        values = {"time": self._times} | ({"runs": runs} if self._settings.batch else {"inputs": runs[0]} | runs[0])
        for place, source in self._copies.items():
            shutil.copy(source, _with_parents(folder / place))
        texts = {name: template.render(values) for name, template in self._templates.items()}
        for name, entries in self._settings.input_files.items():
            between = "," if self._settings.batch else "\n"
            lines = [[run[each] if isinstance(each, str) else each for each in entries] for run in runs]
            texts[name] = "".join(between.join(map(repr, line)) + "\n" for line in lines)
        for name, text in texts.items():
            _with_parents(folder / name).write_bytes(text.encode(errors="surrogateescape"))
        return [self._program, *(word if isinstance(word, str) else word.render(values) for word in self._words)]

    @property
    def _arguments(self) -> tuple[str, ...]:
        return (self._settings.command or ())[1:]

    def _files_to_copy(self) -> dict[Path, Path]:
        """By their places in the working folder. An old output among them would pass for a new one, and stays out."""
        settings, copies = self._settings, {}
        named = [file for file in argument_files(settings).values() if file.suffix != ".py"]
        stale = [*output_patterns(settings), *settings.templates, *settings.input_files]
        for file in [*listed_files(settings), *named]:
            place = Path(os.path.relpath(file, settings.folder))
            if ".." not in place.parts and not any(place.match(pattern) for pattern in stale):
                copies[place] = file
        return copies

    def _found(self, word: str) -> str:
        """An argument, with the full path of a file that has no copy. A Python script stays beside its modules."""
        option, equals, name = word.rpartition("=")
        file = argument_files(self._settings).get(name)
        if file is None or (file.suffix != ".py" and Path(os.path.normpath(name)) in self._copies):
            return word
        return f"{option}{equals}{file}"


def _with_parents(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
