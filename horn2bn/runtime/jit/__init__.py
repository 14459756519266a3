"""Plain Python over arrays -> a kernel that is interpreted or compiled, as its work repays."""
