"""The first number in a script that parts from the original's, or from another script's."""
