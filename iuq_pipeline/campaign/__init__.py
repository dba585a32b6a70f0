"""Simulator runs: made in parallel, stored as they finish, and never made twice."""

from iuq_pipeline.campaign.campaign import Campaign, open_campaign

__all__ = ["Campaign", "open_campaign"]
