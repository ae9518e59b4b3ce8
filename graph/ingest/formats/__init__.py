"""From a path to batches. Nothing here knows about Neo4j.

`inputs` unpacks, `text` decodes, `tabular` and `records` split into rows and JSON records, a module
of `readers` says what they mean, and `cells` types and checks the result. `parse` joins them.
"""
