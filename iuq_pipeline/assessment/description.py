"""What `iuq check` says of an assessment."""

from iuq_pipeline.study.assessment import AssessmentStudy
from iuq_pipeline.wording import counted


def describe(study: AssessmentStudy) -> list[str]:
    """Read the files and work the study through, storing nothing. What would stop a run raises an `InputError`.

    A code is tried on its fewest samples.
    """
    from iuq_pipeline.assessment import evidence, model_errors, performance_data, true_value

    lines, checks = [], []
    if study.models:
        data = performance_data.read_all(study)
        errors = model_errors.fit_all(study, data)
        for model in study.models:
            tests = data.tests.get(model.name)
            basis = f"{counted(len(tests), 'test')} in {tests.file}" if tests else "a stated factor"
            if tests and tests.groups:
                basis += f", in {counted(len(set(tests.groups)), 'group')}"
            lines.append(f"Model `{model.name}`: estimate {model.estimate:g}, {model.error} error, from {basis}.")
        lines += data.notes
        brief = study.code and study.code.model_copy(update={"samples": 256})
        answer = true_value.assess(study.model_copy(update={"code": brief}), data, errors)
        lines += [each.explanation for each in answer.parts.values() if len(each.weights) > 1]
        if study.code:
            lines.append(f"The code {study.code.python} runs on {counted(len(study.parts), 'part')}.")
        checks += [*model_errors.checks_of(study, data, errors), *answer.checks]
    if study.evidence:
        combined = evidence.combine_all(study.evidence)
        lines.append(
            f"Evidence: {counted(len(combined.sources), 'source')}, with a conflict of {combined.conflict:.3g}."
        )
        checks.append(evidence.check_of(study.evidence, combined))
    return [*lines, *(f"Check `{check.name}` fails. {check.message}" for check in checks if not check.passed)]
