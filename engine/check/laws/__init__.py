"""What any model must obey. Each law reads the evidence, and reports findings."""
