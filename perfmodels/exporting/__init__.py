"""Writing histories in other tools' formats."""
