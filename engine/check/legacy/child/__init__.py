"""What runs inside the script's process. It needs only the standard library."""
