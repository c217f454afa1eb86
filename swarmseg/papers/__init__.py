"""The experiments of the five source papers, and a verdict on each of their claims."""
