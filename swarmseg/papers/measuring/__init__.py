"""Running the experiments. Each gives a row of plain JSON for every run."""
