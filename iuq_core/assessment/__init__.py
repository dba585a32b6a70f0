"""Model uncertainty: from models' estimates of a quantity, and their records in tests, to its true value.

An *error* is a model's value minus the true one, both taken as logarithms where the error is multiplicative.

    error_law      the distribution of a model's next error, which is also its uncertainty factor
    homogeneous    that law from tests that are alike, and NIST's bias and scatter
    groups         that law from groups of tests, each with its own bias and scatter
    screening      what in a record is no measurement, or contradicts the law
    posterior      the true value's distribution from a likelihood, its applicability and a prior
    weights        averaging and stacking of rival models
    copulas, joint the likelihood of dependent models
    submodels      alternatives for the parts of a code, carried to its output
    distribution   the tabulated answer, and mixtures such as that with upset events
    evidence       belief and plausibility from interval estimates
"""
