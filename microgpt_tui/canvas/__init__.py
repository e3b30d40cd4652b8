"""Drawing on a grid of cells: text, heatmaps, plots and tables."""
