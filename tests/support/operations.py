"""A way past the table of rights, for tests of what only other operations call."""


def unguarded(group):
    return group._group
