"""Files and tables <-> Network, Program or columns. It neither grounds nor compiles."""
