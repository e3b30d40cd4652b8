"""What runs inside the script's process."""
