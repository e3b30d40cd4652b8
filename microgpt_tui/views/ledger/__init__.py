"""The ledger view's panels."""
