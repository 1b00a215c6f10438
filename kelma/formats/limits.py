"""Size limits for input files. Each is far above what real files need."""

MAX_ROW_LENGTH = 16 * 2**20  # characters in a line, JSON item or XML record. A twarc2 page has about 2 million
MAX_ROW_VALUES = 1_000_000  # values in a JSON item or request body. Each takes about 100 bytes once it is parsed
MAX_XML_NODES = 250_000  # elements in an XML record, or in a part of a workbook outside its rows and strings
MAX_XML_ATTRIBUTES = 1000  # on one element. lxml reads them in quadratic time
MAX_COLUMNS = 16_384  # as in Excel
MAX_NESTED_MEMBERS = 100_000  # files in an archive that is inside another
MAX_JSON_DEPTH = 64
MAX_ARCHIVE_DEPTH = 3  # a workbook, in a gzip file, in a zip file
MAX_EXPANSION_RATIO = 200  # unpacked size over the size of the input file
EXPANSION_ALLOWANCE_BYTES = 64 * 2**20  # any file may unpack to this size, however small it is
MAX_SHEET_ROWS = 1_048_576  # as in Excel
HEADER_SEARCH_ROWS = 30
