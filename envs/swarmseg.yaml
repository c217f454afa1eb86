# The libraries that the workflow's jobs use with `--sdm conda`.
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - click >=8.1
  - cryptography >=43
  - dask-core >=2025.1
  - dask-jobqueue >=0.9
  - distributed >=2025.1
  - google-crc32c >=1.5
  - imagecodecs >=2024.12.30
  - jinja2 >=3.1
  - matplotlib-base >=3.9
  - numba >=0.68,<0.69
  - numpy >=2.0
  - pillow >=11
  - pydantic >=2.9
  - pyogrio >=0.10
  - pyproj >=3.7
  - rasterio >=1.4
  - libgdal-hdf5
  - libgdal-jp2openjpeg
  - libgdal-netcdf
  - scikit-image >=0.25
  - scipy >=1.15
  - threadpoolctl >=3.5
  - tifffile >=2025.5.21
  - tqdm >=4.66
  - zarr >=3.1
