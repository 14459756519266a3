"""Program read from left to right -> Program whose goals may run in any order."""
