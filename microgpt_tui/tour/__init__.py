"""The guided tour: chapters of data, played on the real debugger."""
