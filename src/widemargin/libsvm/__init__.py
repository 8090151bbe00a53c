"""LIBSVM's tools and file formats, on our solver."""
