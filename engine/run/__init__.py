"""The built-in model, recorded once and replayed at compiled speed."""
