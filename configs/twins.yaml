# Ground truth for explanations: copies of a video or text model that learned a known shortcut.
#   python evaluate.py --config twins --ckpt CKPT
# twins/ holds what each kind of model gets.
experiment: twins
