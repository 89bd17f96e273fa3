"""Findings across a data set: phrases are nominated on some texts, and tried on others."""
