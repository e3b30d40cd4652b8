"""The model as plain scalar Python: the one definition that everything else replays."""
