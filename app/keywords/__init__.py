"""The keyword index: packed postings and BM25 over them."""
