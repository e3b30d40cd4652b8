"""What is on screen and what keys do, apart from any one panel."""
