# The libraries that the workflow's jobs use with `--sdm conda`. A test compares them with
# pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - libgdal-hdf5
  - libgdal-jp2openjpeg
  - libgdal-netcdf
  - click >=8.1
  - cryptography >=43
  - dask-core >=2025.1
  - dask-jobqueue >=0.9
  - distributed >=2025.1
  - google-crc32c >=1.8
  - humanfriendly >=10
  - imagecodecs >=2024.12.30
  - jinja2 >=3.1
  - llvmlite >=0.50
  - matplotlib-base >=3.10
  - nibabel >=5.3
  - numba >=0.68
  - numpy >=2.0
  - pillow >=11
  - pydantic >=2.9
  - pydicom >=3.0
  - pyogrio >=0.10
  - pyproj >=3.7
  - python-isal >=1.7
  - pyyaml >=6
  - rasterio >=1.4
  - scikit-image >=0.25
  - scikit-learn >=1.6
  - scipy >=1.15
  - shapely >=2.1
  - threadpoolctl >=3.5
  - tifffile >=2025.5.21
  - tornado >=6.5
  - tqdm >=4.66
  - zarr >=3.1
