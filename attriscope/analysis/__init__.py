"""Numbers, summary keys and findings, computed from a run folder. `report` words and draws them."""
