"""The column that sets up a run: data, model, training and scoring."""
