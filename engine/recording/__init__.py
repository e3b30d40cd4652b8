"""What ran, as flat arrays. The debugger and the panels read nothing else."""
