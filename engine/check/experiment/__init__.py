"""What runs inside a fresh process of the script, on its real Value class."""
