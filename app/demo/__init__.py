"""The sample links that `snip demo` loads and searches."""
