"""Where nvcc, its headers and the translators differ from what another compiler is given."""
