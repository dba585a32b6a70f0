"""Reports: `page` is the shell that every kind of study fills, and the other modules make a calibration's.

A calibration's report is a list of chapters. To add one:

1. If it needs a new step's result, give `findings.Findings` a field of that step's name.
2. Write a function from `Findings` to a `chapter.Chapter`, or to None where the study has nothing to say. The chapter
   holds its section of the page, and what it adds to `summary.json`, the closing summary and the result tables.
3. List the function in `CHAPTERS` of `iuq_pipeline.steps.report`, which sets the order on the page.

A section is `page.render(template, package, **values)` of a template that starts with
`{% import "parts.html" as parts %}` and has no `<h2>` of its own. `page.drawing` gives figures, `page.interval` and
`page.number` write values, and `parts.html` has the macros for tables and figures.
"""
