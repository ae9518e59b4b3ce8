"""The local servers of a study: installing, starting, watching and stopping them."""
