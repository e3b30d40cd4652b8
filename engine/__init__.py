"""The model, its recording and the debugger. Nothing here imports Textual or Rich."""
