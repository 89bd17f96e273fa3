"""Tables, figures, the HTML report and W&B, all made from a run folder alone."""
