# The audit of a text model. More texts find rarer phrases: raise --limit.
limit: 2000
metrics: none
