"""Turning plain scalar Python into tapes, by running it on stand-ins."""
