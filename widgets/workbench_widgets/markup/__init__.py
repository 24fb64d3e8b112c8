"""What panels are written in: trees of elements, numbers as words, and arrays as pictures."""
