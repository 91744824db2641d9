"""Links indexed files into one program: includes, names, calls and launches."""
