"""The C++ and CUDA front end. A lexer decides what exists; tree-sitter supplies structure."""
