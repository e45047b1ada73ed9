"""What runs and sweeps keep on disk: the layout, the files, and the migrations of older formats."""
