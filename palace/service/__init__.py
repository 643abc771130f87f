"""The one service that every front calls: its interface, and the implementation over a palace on this machine."""
