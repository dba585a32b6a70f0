"""The one notion of residual that plausibility, retrieval and discrepancy share."""
