"""Figures as plotly.js takes them, and their picture for a saved notebook."""
