"""Sources: the files and collections that the graph came from, kept so that each can be taken back.

Neo4j holds only the winning value of each field, so each source's batches are kept in the store.
Merging all of them gives the graph, less what its owner has edited. Whatever removes data from the
graph therefore also removes it from the batches.
"""
