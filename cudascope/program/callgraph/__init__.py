"""The call graph of device code, and what each kernel reaches in it."""
