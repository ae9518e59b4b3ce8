"""Tables and records of posts, whichever tool wrote them.

`names` lists what tools call each field, `mapping` gives a file's columns their fields, and
`tables` makes rows of them, with the help of `nested`, `lists` and `snowflakes`.
"""
