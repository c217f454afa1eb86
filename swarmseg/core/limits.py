"""The largest input that swarmseg accepts. Each is above what real sensors and studies bring."""

MAX_SIDE = 2_000_000
MAX_PIXELS = 200_000_000_000
MAX_BANDS = 4096
MAX_PAGES = 20_000
MAX_ARCHIVE_FILES = 200_000
MAX_ARCHIVE_DEPTH = 3  # a zip in a zip in a zip
MAX_CLUSTERS = 1024
MAX_TAUGHT_CLASSES = 255
MAX_CLASS_NUMBER = 9999
MAX_QUESTIONS = 500
MAX_TILES = 2_000_000
MAX_RUNS = 100_000
