"""Curves as a figure, as a picture and as text, for wherever no widgets run."""
