# Settings for a bare `snakemake --cores 16`. Remove a line's `#` to use it.
# `--config key=value` wins over this file. docs/settings.md lists every key.

# dataset: path/to/images    # a folder or one image; without it, the example is mapped
# results: results
# clusters: 8                # or a list, such as [3, 5, 8], or auto
# method: memetic            # or a list, or all
# preset: landcover          # or photo
# bands: [2, 3, 4, 8]
# truth: path/to/reference
