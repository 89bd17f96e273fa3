# Findings about a video or text model, each confirmed by changing the input and measuring.
#   python evaluate.py --config audit --ckpt CKPT --data DATA
# audit/ holds what each kind of model gets.
experiment: audit
