"""What a file may cost to read."""

# One line, CSV row, bookmark or JSON record: room for the longest notes with their vectors.
RECORD_CHARACTERS = 32 * 1024 * 1024
JSON_DEPTH = 300
# A compressed file may unpack to this size, or to this many times its own, whichever is more.
UNPACKED_BYTES = 64 * 1024 * 1024
UNPACKED_RATIO = 200
# A workbook's texts are held in memory while it is read.
WORKBOOK_TEXT_BYTES = 256 * 1024 * 1024
COLUMNS = 2_000
ROWS_ABOVE_HEADER = 100
LISTED_ERRORS = 1_000
LISTED_COLUMNS = 500
