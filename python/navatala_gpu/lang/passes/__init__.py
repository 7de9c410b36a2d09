"""Everything that changes the meaning or the shape of the IR. Dialects only spell the result."""
