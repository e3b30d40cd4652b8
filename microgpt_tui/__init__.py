"""A time-travel debugger for training a GPT."""

__version__ = "0.1.0"
