"""Every limit on input, in one place. `docs/limits.md` repeats them for users."""

MEBIBYTE = 2**20

# Datasets and tables of results.
MAX_FILE_BYTES = 1024 * MEBIBYTE
MAX_DECOMPRESSED_BYTES = 1024 * MEBIBYTE
MAX_TABLE_CELLS = 100_000_000
MAX_TABLE_COLUMNS = 1_000_000
# In the rectangle that a sheet's cells span.
MAX_BLANK_CELLS = 10_000_000
# Past this many values in a nominal feature, the rare ones count as one.
MAX_CATEGORIES = 500
MAX_PARAMETER_CHARACTERS = 100_000  # One printed estimator or parameter in imported results.

# Algorithm descriptions, workflow spaces, RapidMiner processes and queries.
MAX_DESCRIPTION_BYTES = 8 * MEBIBYTE
MAX_DESCRIPTION_TRIPLES = 50_000
MAX_REASONING_STEPS = 1_000_000
MAX_OWLRL_STATEMENTS = 200_000
MAX_NESTING = 32
MAX_SPACE_WORKFLOWS = 10_000
MAX_SPACE_STEPS = 500_000  # In all the workflows of a space, at any depth.
MAX_QUERY_BYTES = MEBIBYTE
MAX_QUERY_CHAIN = 500  # Operators in a row. A clause counts as two.
MAX_PLANNING_STEPS = 2_000_000

# Experiments: seconds of processor time for one workflow on one dataset.
DEFAULT_TIME_LIMIT = 600.0

# A fit: its seconds on the clock, and the cells of the largest table that it takes whole.
DEFAULT_FIT_SECONDS = 60.0
MAX_FITTED_CELLS = 20_000_000
MAX_WORKER_BYTES = 1024 * MEBIBYTE  # Beside the table, for a workflow that the fit chose itself.
MAX_MODEL_BYTES = 8192 * MEBIBYTE

# Mining.
MAX_PATTERNS = 50_000
MAX_PATTERN_SEARCH = 20_000_000  # Matches and candidates that one search for patterns may look at.
MAX_TREE_DEPTH = 5_000

# The server.
MAX_QUERY_SECONDS = 30.0
MAX_RESULT_BYTES = 256 * MEBIBYTE
MAX_UPLOAD_BYTES = 256 * MEBIBYTE
MAX_WAITING_JOBS = 16
MAX_QUERY_MEMORY_BYTES = 4096 * MEBIBYTE
MAX_RUNNING_QUERIES = 4

# How long a client waits for a remote store.
MAX_REMOTE_SECONDS = 600

# What one mining job records and learns from. Past these it keeps a part, and says so.
MAX_RECORDED_SCORES = 50_000
MAX_TREE_EXAMPLES = 20_000
MAX_TREE_PATTERNS = 500
MAX_COMPARED_ALGORITHMS = 80  # Of one role, such as the learners.
MAX_RECORDED_EFFECTS = 40
