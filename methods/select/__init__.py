"""Rankings of genes. The principal components take the first `n_hvg`."""
