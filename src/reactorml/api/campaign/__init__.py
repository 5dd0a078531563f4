"""Letting the product choose a code's runs, as Python calls. The commands call these too."""

from reactorml.api.campaign.result import CampaignResult
from reactorml.api.campaign.running import campaign
from reactorml.api.campaign.suggestion import suggest

__all__ = ["CampaignResult", "campaign", "suggest"]
