# Copies of a pulse model learn to read a lamp, a nod or one cheek. No label is needed.
limit: 6
render:
  recordings: 8
