"""What a clip tells of the model itself, whatever the explanation."""
