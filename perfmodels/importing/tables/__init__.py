"""Reading a table whose columns are not known beforehand."""
