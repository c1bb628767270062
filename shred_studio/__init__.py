"""Shred Studio: author traffic scenarios and watch learned road users play them out."""
